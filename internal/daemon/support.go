package daemon

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/bundle"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/logfile"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/status"
)

// OwnLog is the daemon's log in the state folder.
const OwnLog = "metalstrap.log"

// Evidence is what a support bundle is made from. It needs no running daemon.
type Evidence struct {
	StateDir, CredentialsDir string
	// Config is the text of install-config.yaml, or empty.
	Config secret.String
}

// WriteBundle writes the bundle of a daemon that is not running.
func (e Evidence) WriteBundle(out io.Writer) error {
	last, err := status.ReadLast(e.StateDir)
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("the daemon didn't answer, and left none; journal.json has each host's timeline and inventory")
	}
	return e.write(out, last, err)
}

// WriteBundle writes the running daemon's support bundle.
func (d *Daemon) WriteBundle(out io.Writer) error {
	evidence := Evidence{StateDir: d.StateDir, CredentialsDir: d.CredentialsDir, Config: d.Directory.ConfigText}
	return evidence.write(out, d.Status(), nil)
}

func (e Evidence) write(out io.Writer, current status.Status, noStatus error) error {
	b := bundle.New(out)
	for _, file := range []string{e.path(keyFile), filepath.Join(e.CredentialsDir, status.TokenFile)} {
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
	state, err := journal.Read(e.path(journal.FileName))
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
	var stored correction
	if text, err := os.ReadFile(e.path(correctionFile)); err == nil && json.Unmarshal(text, &stored) == nil {
		b.AddConfig("install-config.retry.yaml", secret.New(stored.InstallConfig))
	}
}

func (e Evidence) addLogs(b *bundle.Bundle) {
	for _, log := range []string{OwnLog, IronicLog, DnsmasqLog} {
		for _, name := range []string{logfile.Older(log), log} {
			b.AddLog("logs/"+name, e.path(name))
		}
	}
	archives, err := os.ReadDir(e.path(AgentLogsDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		b.LeaveOut("logs/agents", err)
	}
	for _, archive := range archives {
		b.AddArchive("logs/agents/"+archive.Name(), filepath.Join(e.path(AgentLogsDir), archive.Name()))
	}
}

func (e Evidence) path(name string) string { return filepath.Join(e.StateDir, name) }

// saveLastStatus lets status and gather say how this run ended.
func (d *Daemon) saveLastStatus(failure error) {
	last := d.Status()
	if settled, _ := last.Outcome(); failure != nil && !settled {
		last.Error = d.redactor.Redact(failure.Error())
	}
	if err := last.SaveLast(d.StateDir); err != nil {
		d.Log.Warn("can't save the last status", zap.Error(err))
	}
}

// childLog is where a child program's output goes: without secrets or control characters, and bounded.
func (d *Daemon) childLog(name string) io.Writer {
	return d.redactor.Writer(printableLines{logfile.New(d.statePath(name))})
}

type printableLines struct{ out io.Writer }

func (w printableLines) Write(lines []byte) (int, error) {
	_, err := io.WriteString(w.out, status.Printable(string(lines)))
	return len(lines), err
}
