package status

import (
	"encoding/json"
	"os"

	"github.com/google/renameio/v2"

	"github.com/metalstrap/metalstrap/internal/journal"
)

// SaveLast leaves the status for those who ask after the daemon has ended.
func (s Status) SaveLast(folder journal.Folder) error {
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return renameio.WriteFile(folder.Path(journal.LastStatusFile), text, 0o600)
}

// ReadLast returns what SaveLast left.
func ReadLast(folder journal.Folder) (last Status, err error) {
	text, err := os.ReadFile(folder.Path(journal.LastStatusFile))
	if err == nil {
		err = json.Unmarshal(text, &last)
	}
	last.Ended = true
	return last, err
}
