package daemon

import (
	"io"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/logfile"
	"github.com/metalstrap/metalstrap/internal/status"
	"github.com/metalstrap/metalstrap/internal/support"
)

// WriteBundle writes the running daemon's support bundle.
func (d *Daemon) WriteBundle(out io.Writer) error {
	evidence := support.Evidence{
		Folder: d.journal.Folder(), CredentialsDir: d.CredentialsDir, Config: d.Directory.ConfigText, Status: new(d.Status()),
	}
	return evidence.WriteBundle(out)
}

// saveLastStatus lets status and gather say how this run ended.
func (d *Daemon) saveLastStatus(failure error) {
	text := ""
	if settled, _ := d.Status().Outcome(); failure != nil && !settled {
		text = d.redactor.Redact(failure.Error())
	}
	d.progress.end(text)
	if err := d.Status().SaveLast(d.journal.Folder()); err != nil {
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
