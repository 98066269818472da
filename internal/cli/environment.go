package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

// variableRule is the annotation of a flag that has no variable. Its value says what becomes of one that is set.
const (
	variableRule   = "variable"
	refuseVariable = "refuse"
	ignoreVariable = "ignore"
)

// setVariableRule takes the variable away from flags. Those that overwrite a disk or drop a record refuse it,
// since a variable outlasts the one command that it was meant for.
func setVariableRule(flags *pflag.FlagSet, rule string, names ...string) {
	for _, name := range names {
		_ = flags.SetAnnotation(name, variableRule, []string{rule})
	}
}

// variableOf returns the name of a flag's variable, and its rule, which is empty if the variable sets the flag.
func variableOf(flag *pflag.Flag) (name, rule string) {
	name = "METALSTRAP_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
	return name, strings.Join(flag.Annotations[variableRule], "")
}

// applyEnvironment fills each flag that wasn't given from its METALSTRAP_ variable.
func applyEnvironment(flags *pflag.FlagSet) error {
	var problems []error
	flags.VisitAll(func(flag *pflag.Flag) {
		variable, rule := variableOf(flag)
		value := os.Getenv(variable)
		switch {
		case value == "", rule == ignoreVariable:
		case rule == refuseVariable:
			problems = append(problems, fmt.Errorf("%s is set, but --%s has no variable, as it would act again in every "+
				"later command: unset it, and pass the flag where you mean it", variable, flag.Name))
		case !flag.Changed:
			if err := flags.Set(flag.Name, value); err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", variable, err))
			}
		}
	})
	return errors.Join(problems...)
}
