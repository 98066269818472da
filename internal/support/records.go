package support

import (
	"encoding/json"
	"os"
	"strings"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// Run is how serve was started.
type Run struct {
	// Version names the program's version and commit.
	Version string `json:"version"`
	// Flags holds the flags that were given, by name.
	Flags map[string]string `json:"flags"`
}

// Save leaves the run in the state folder, without the credentials that its URLs may hold.
func (r Run) Save(folder journal.Folder) error {
	flags := map[string]string{}
	for name, value := range r.Flags {
		if strings.Contains(value, "://") {
			value = imagecache.Redact(value)
		}
		flags[name] = value
	}
	r.Flags = flags
	return save(folder, journal.ServeFile, r)
}

// preflightRecord is what the last run of the BMC checks found.
type preflightRecord struct {
	At       time.Time              `json:"at"`
	Findings []finding.Finding      `json:"findings"`
	Surveys  map[string]*bmc.Survey `json:"surveys"`
}

// SavePreflight leaves the findings, and the surveys by host name, in the state folder.
func SavePreflight(folder journal.Folder, findings []finding.Finding, surveys map[string]*bmc.Survey) error {
	return save(folder, journal.PreflightFile, preflightRecord{time.Now().UTC(), findings, surveys})
}

func save(folder journal.Folder, name string, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	if err := folder.Create(); err != nil {
		return err
	}
	return secret.WriteFile(folder.Path(name), append(text, '\n'))
}

func load[T any](folder journal.Folder, name string) (value T, err error) {
	text, err := os.ReadFile(folder.Path(name))
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	return value, err
}
