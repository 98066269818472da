package cli

import (
	"path/filepath"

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
	flags.StringVar(&f.dir, "dir", ".", "the install `directory`, with the config and the Ignition files")
	flags.StringVar(&f.configPath, "install-config", "", "the config `file` (default DIR/install-config.yaml)")
}

// load prints the config's warnings, and fails with all of its errors.
func (f *directoryFlags) load(cmd *cobra.Command, options ...installconfig.Option) (*installconfig.Directory, error) {
	return usecase.Load(f.dir, f.configPath, sayer(cmd), options...)
}

// absolute names the same directory and config for a command that is run elsewhere.
func (f *directoryFlags) absolute() usecase.Target {
	return usecase.Target{Dir: absolute(f.dir), ConfigPath: absolute(f.configPath)}
}

// absolute leaves an empty path empty.
func absolute(path string) string {
	if resolved, err := filepath.Abs(path); err == nil && path != "" {
		return resolved
	}
	return path
}
