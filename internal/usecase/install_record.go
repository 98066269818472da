package usecase

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/secret"
)

const installRecordFormat = 1

// Stage is one step of Install.
type Stage string

// The stages, in order.
const (
	// StageCheck validates the config, and runs the preflight checks.
	StageCheck Stage = "check"
	// StageIgnition runs 'openshift-install create ignition-configs'.
	StageIgnition Stage = "ignition"
	// StageCreateVM fetches the images, and starts the bootstrap VM.
	StageCreateVM Stage = "vm-create"
	// StageHosts follows the VM's daemon until it has handed the hosts to the cluster.
	StageHosts Stage = "hosts"
	// StageBootstrap runs 'openshift-install wait-for bootstrap-complete'.
	StageBootstrap Stage = "bootstrap-complete"
	// StageDestroyVM removes the bootstrap VM.
	StageDestroyVM Stage = "vm-destroy"
	// StageCluster runs 'openshift-install wait-for install-complete'.
	StageCluster Stage = "install-complete"
)

// Stages returns the stages in order.
func Stages() []Stage {
	return []Stage{StageCheck, StageIgnition, StageCreateVM, StageHosts, StageBootstrap, StageDestroyVM, StageCluster}
}

// goesOnWithoutUs reports whether the stage's work is done by the VM or the cluster, which a kill doesn't stop.
func (s Stage) goesOnWithoutUs() bool {
	return s == StageHosts || s == StageBootstrap || s == StageCluster
}

// span is when a stage began, and when it ended if it has.
type span struct {
	Began time.Time `json:"began"`
	Ended time.Time `json:"ended,omitzero"`
}

// installRecord is what 'install' and 'destroy' remember between runs. What has been done to the hosts is the
// journal's to say, and what VM there is, the VM's record's.
type installRecord struct {
	Format int `json:"format"`
	// Plan is the fingerprint of the plan that the user has agreed to.
	Plan string `json:"plan,omitempty"`
	// Reinstall is set if that plan had --reinstall.
	Reinstall *reinstallConsent `json:"reinstall,omitempty"`
	// Installer is the program's path.
	Installer string `json:"installer,omitempty"`
	// Ignition is set if the directory's Ignition configs are of our making.
	Ignition *madeIgnition `json:"ignition,omitempty"`
	// Settings, Hosts and Flags are the fingerprints of what the VM was made with.
	Settings string            `json:"settings,omitempty"`
	Hosts    string            `json:"hosts,omitempty"`
	Flags    map[string]string `json:"flags,omitempty"`
	// InstallID names the journal that the stages after StageIgnition are about.
	InstallID  string         `json:"installID,omitempty"`
	Stages     map[Stage]span `json:"stages,omitempty"`
	ConsoleURL string         `json:"consoleURL,omitempty"`
	// Destroy is what a destroy has left to do.
	Destroy *destroyProgress `json:"destroy,omitempty"`
}

// reinstallConsent lets --reinstall act once, however often the command is repeated.
type reinstallConsent struct {
	// Replaces is the install ID of the journal that was there. With another one there, the flag has acted.
	Replaces string `json:"replaces"`
}

// madeIgnition says what the Ignition configs were made from.
type madeIgnition struct {
	// Inputs is the fingerprint of the config, the manifests and the release. It is empty once the files are used up.
	Inputs string `json:"inputs"`
	// Bootstrap is the SHA-256 of bootstrap.ign. Any other file of that name is the user's.
	Bootstrap string `json:"bootstrap"`
}

func readInstallRecord(folder journal.Folder) (installRecord, error) {
	record := installRecord{Stages: map[Stage]span{}}
	path := folder.Path(journal.InstallRecordFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return record, nil
	} else if err != nil {
		return record, err
	}
	err = json.Unmarshal(text, &record)
	switch {
	case record.Format > installRecordFormat:
		return record, badInput("%s has format %d, and this metalstrap reads up to %d: use the newer one that wrote it",
			path, record.Format, installRecordFormat)
	case err != nil || record.Format < 1:
		return record, badInput("%s is damaged. Delete it, and run the command again, but without --reinstall: "+
			"that file alone says whether the flag has acted", path)
	}
	return record, nil
}

func (r installRecord) save(folder journal.Folder) error {
	r.Format = installRecordFormat
	text, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	return secret.WriteFile(folder.Path(journal.InstallRecordFile), append(text, '\n'))
}

func (r installRecord) isDone(stage Stage) bool { return !r.Stages[stage].Ended.IsZero() }

// belongTo forgets what the record says of any other install.
func (r *installRecord) belongTo(installID string) {
	if r.InstallID == installID {
		return
	}
	r.InstallID, r.ConsoleURL = installID, ""
	maps.DeleteFunc(r.Stages, func(stage Stage, _ span) bool {
		return stage.goesOnWithoutUs() || stage == StageDestroyVM
	})
}

// datedPath returns a path in an install directory that is not taken, such as destroyed-20300101-120000.
func datedPath(dir, prefix, suffix string) string {
	dated := filepath.Join(dir, prefix+time.Now().Format("-20060102-150405"))
	path := dated + suffix
	for number := 2; exists(path); number++ {
		path = fmt.Sprintf("%s-%d%s", dated, number, suffix)
	}
	return path
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
