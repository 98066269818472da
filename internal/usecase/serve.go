package usecase

import (
	"cmp"
	"context"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/daemon"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/support"
)

// ServeOptions is a request to run the daemon on this machine.
type ServeOptions struct {
	Request
	// Run describes this run, for the support bundle.
	Run support.Run
	// Listening, if set, is called once the status endpoint answers.
	Listening func(*daemon.Daemon)
}

// Serve installs the hosts and hands them to the cluster. Unless ExitWhenDone is set, it then goes on answering
// until ctx ends. A run that is refused has changed nothing.
func Serve(ctx context.Context, o ServeOptions) error {
	g := guard{Request: o.Request, servesHere: true}
	j, err := g.openJournal(journal.Open)
	if err != nil {
		return err
	}
	defer j.Close()
	if err := g.admit(ctx, j); err != nil {
		return err
	}
	o.InstallJournal = j
	o.Kubeconfig = cmp.Or(o.Kubeconfig, o.Directory.Kubeconfig)
	o.CredentialsDir = cmp.Or(o.CredentialsDir, string(o.Folder))
	d, err := daemon.Open(o.Options)
	if err != nil {
		return BadInputUnlessMachine(err)
	}
	if err := o.Run.Save(o.Folder); err != nil {
		o.Log.Warn("the support bundle won't have this run's flags", zap.Error(err))
	}
	return d.Run(ctx, func() {
		if o.Listening != nil {
			o.Listening(d)
		}
	})
}
