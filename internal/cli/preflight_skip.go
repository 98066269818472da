package cli

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/metalstrap/metalstrap/internal/preflight"
)

// skipFlag is --skip-check.
type skipFlag struct{ checks []string }

func (f *skipFlag) register(flags *pflag.FlagSet) {
	flags.StringSliceVar(&f.checks, "skip-check", nil, "leave out the check with this `name`: "+strings.Join(preflight.Names(), ", "))
}

func (f *skipFlag) names() ([]string, error) {
	if err := preflight.CheckSkips(f.checks); err != nil {
		return nil, badInput(err)
	}
	return f.checks, nil
}
