package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// correction is a config that came with a retry. It stands in for the install directory's until that is edited.
type correction struct {
	// Replaces is the fingerprint of the install directory's config.
	Replaces      string `json:"replaces"`
	InstallConfig string `json:"installConfig"`
}

// Config returns the config that counts when the journal is opened: that of the last retry, unless the install
// directory's has been edited since.
func (j *Journal) Config() *installconfig.Config {
	switch {
	case j.correction != nil:
		return j.correction
	case j.options.Directory != nil:
		return j.options.Directory.Config
	default:
		return nil
	}
}

// Corrected reports whether Config is that of a retry.
func (j *Journal) Corrected() bool { return j.correction != nil }

// StoreCorrection keeps the config that came with a retry, for later runs.
func (j *Journal) StoreCorrection(text string) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.file == nil {
		return errNotWritable
	}
	stored, err := json.Marshal(correction{Replaces: j.configFingerprint(), InstallConfig: text})
	if err != nil {
		return err
	}
	if err := secret.WriteFile(j.Folder().Path(correctionFile), stored); err != nil {
		return err
	}
	return j.Folder().sync()
}

// CorrectionText returns the config of the last retry, for the support bundle. It is empty if there is none.
func (f Folder) CorrectionText() secret.String {
	stored, _ := f.readCorrection()
	return secret.New(stored.InstallConfig)
}

func (f Folder) readCorrection() (stored correction, err error) {
	text, err := os.ReadFile(f.Path(correctionFile))
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	return stored, err
}

func (j *Journal) readCorrection() error {
	stored, err := j.Folder().readCorrection()
	if errors.Is(err, fs.ErrNotExist) || j.options.Directory == nil {
		return nil
	}
	path := j.Folder().Path(correctionFile)
	if err != nil {
		return fmt.Errorf("%s, the config from the last retry, can't be read: delete it to go back to %s",
			path, j.options.Directory.ConfigPath)
	}
	if stored.Replaces != j.configFingerprint() {
		return nil
	}
	config, problems := j.options.Directory.Parse([]byte(stored.InstallConfig))
	if err := problems.Err(); err != nil {
		return fmt.Errorf("%s, the config from the last retry, is not valid:\n%w", path, err)
	}
	j.correction = config
	return nil
}

// dropOutdatedCorrection keeps a correction from coming back if the edit that ended it is undone.
func (j *Journal) dropOutdatedCorrection() error {
	if j.Corrected() {
		return nil
	}
	return removeIfPresent(j.Folder().Path(correctionFile))
}

func (j *Journal) configFingerprint() string {
	if j.options.Directory == nil {
		return ""
	}
	return j.key.Derive(j.options.Directory.ConfigText.Reveal())
}
