// Package support collects what goes into a support bundle.
package support

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/metalstrap/metalstrap/internal/bundle"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/logfile"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/status"
)

// Evidence is what a support bundle is made from. It needs no running daemon.
type Evidence struct {
	Folder         journal.Folder
	CredentialsDir string
	// Config is the text of install-config.yaml, or empty.
	Config secret.String
	// Status is that of the running daemon. Without it, the last status in the folder is used.
	Status *status.Status
}

func (e Evidence) status() (status.Status, error) {
	if e.Status != nil {
		return *e.Status, nil
	}
	last, err := status.ReadLast(e.Folder)
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("the daemon didn't answer, and left none; journal.json has each host's timeline and inventory")
	}
	return last, err
}

// WriteBundle writes the bundle, a tar.gz.
func (e Evidence) WriteBundle(out io.Writer) error {
	current, noStatus := e.status()
	b := bundle.New(out)
	for _, file := range []string{e.Folder.Path(journal.KeyFile), filepath.Join(e.CredentialsDir, journal.StatusTokenFile)} {
		stored, _ := secret.Read(file)
		b.Hide(stored)
	}
	e.addConfigs(b)
	addJSON := func(name string, value any, err error) {
		if err != nil {
			b.LeaveOut(name, err)
		} else {
			b.AddJSON(name, value)
		}
	}
	addJSON("status.json", current, noStatus)
	if noStatus == nil {
		b.AddText("status.txt", status.Table{Columns: status.TableColumns}.Render(current))
	}
	state, err := e.Folder.Read()
	addJSON(journal.FileName, state, err)
	if build, ok := debug.ReadBuildInfo(); ok {
		b.AddText("build.txt", build.String())
	}
	e.addLogs(b)
	return b.Close()
}

func (e Evidence) addConfigs(b *bundle.Bundle) {
	if e.Config.IsEmpty() {
		b.LeaveOut("install-config.yaml", errors.New("it could not be read"))
	} else {
		b.AddConfig("install-config.yaml", e.Config)
	}
	if corrected := e.Folder.CorrectionText(); !corrected.IsEmpty() {
		b.AddConfig("install-config.retry.yaml", corrected)
	}
}

func (e Evidence) addLogs(b *bundle.Bundle) {
	for _, log := range []string{journal.DaemonLog, journal.IronicLog, journal.DnsmasqLog} {
		for _, name := range []string{logfile.Older(log), log} {
			b.AddLog("logs/"+name, e.Folder.Path(name))
		}
	}
	archives, err := os.ReadDir(e.Folder.Path(journal.AgentLogsDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		b.LeaveOut("logs/agents", err)
	}
	for _, archive := range archives {
		b.AddArchive("logs/agents/"+archive.Name(), filepath.Join(e.Folder.Path(journal.AgentLogsDir), archive.Name()))
	}
}
