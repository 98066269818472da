package status

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// LastFile is the status with which a daemon ended, in its state folder. The next daemon removes it.
const LastFile = "last-status.json"

// SaveLast leaves the status for those who ask after the daemon has ended.
func (s Status) SaveLast(stateDir string) error {
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(stateDir, LastFile), text, 0o600)
}

// ReadLast returns what SaveLast left.
func ReadLast(stateDir string) (last Status, err error) {
	text, err := os.ReadFile(filepath.Join(stateDir, LastFile))
	if err == nil {
		err = json.Unmarshal(text, &last)
	}
	return last, err
}
