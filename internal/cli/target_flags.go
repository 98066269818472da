package cli

import (
	"fmt"

	"github.com/spf13/pflag"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm/ignition"
	"github.com/metalstrap/metalstrap/internal/usecase"
)

// targetFlags find a running daemon.
type targetFlags struct {
	directory directoryFlags
	given     usecase.Target
}

func (f *targetFlags) register(flags *pflag.FlagSet) {
	f.directory.register(flags)
	flags.StringVar(&f.given.Listen, "status-listen", usecase.LocalStatusAddress,
		"the `address:port` of a daemon on this machine")
	flags.StringVar(&f.given.Remote, "remote", "",
		fmt.Sprintf("the `address[:port]` of a daemon's HTTPS port on another machine (default port %d)",
			ignition.StatusPort))
	flags.StringVar(&f.given.StateDir, "state-dir", "",
		"the daemon's state `folder` (default $STATE_DIRECTORY, else DIR/.metalstrap)")
	flags.StringVar(&f.given.CredentialsDir, "credentials-dir", "",
		"the `folder` with the daemon's token and CA (default the state folder)")
}

func (f *targetFlags) target() usecase.Target {
	target := f.given
	target.Dir, target.ConfigPath = f.directory.dir, f.directory.configPath
	return target
}
