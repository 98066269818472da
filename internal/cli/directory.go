package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/journal"
)

// directoryFlags name the install directory.
type directoryFlags struct {
	dir        string
	configPath string
}

func (f *directoryFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.dir, "dir", ".", "the install `directory` that openshift-install wrote")
	flags.StringVar(&f.configPath, "install-config", "", "the config `file` (default DIR/install-config.yaml)")
}

// load prints the config's warnings, and fails with all of its errors.
func (f *directoryFlags) load(cmd *cobra.Command) (*installconfig.Directory, error) {
	directory, err := installconfig.Load(f.dir, f.configPath)
	if err != nil {
		return nil, badInput(err)
	}
	for _, problem := range directory.Problems {
		if problem.Severity == installconfig.Warning {
			fmt.Fprintln(cmd.ErrOrStderr(), "warning:", problem)
		}
	}
	if err := directory.Problems.Err(); err != nil {
		return nil, badInput(fmt.Errorf("%s is not valid:\n%w", directory.ConfigPath, err))
	}
	return directory, nil
}

func localJournal(directory *installconfig.Directory, reinstall bool) journal.Options {
	return journal.Options{
		Folder: journal.Local(directory.Path), Directory: directory, Service: journal.ServiceFolder, Reinstall: reinstall,
	}
}
