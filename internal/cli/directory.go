package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/usecase"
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
	return usecase.Load(f.dir, f.configPath, sayer(cmd))
}
