package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// noArguments stands in for cobra.NoArgs, which calls a stray word an unknown command.
func noArguments(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case cmd.Flags().Lookup("dir") != nil:
		return fmt.Errorf("%s takes no arguments; name the install directory with --dir", cmd.CommandPath())
	default:
		return fmt.Errorf("%s takes no arguments", cmd.CommandPath())
	}
}

// serveFlagsAfterDash allows no arguments but those after a --.
func serveFlagsAfterDash(cmd *cobra.Command, args []string) error {
	if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
		return fmt.Errorf("%s takes no arguments; flags for serve go after a --", cmd.CommandPath())
	}
	return nil
}

// newGroup makes a command that only holds others. Cobra's own would exit with 0 on a mistyped one.
func newGroup(name, short string, members ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use:   name,
		Short: short,
		RunE: func(cmd *cobra.Command, args []string) error {
			var names []string
			for _, member := range cmd.Commands() {
				names = append(names, member.Name())
			}
			problem := "a command is missing"
			if len(args) > 0 {
				problem = fmt.Sprintf("unknown command %q", args[0])
			}
			return badInput(fmt.Errorf("%s; '%s' takes one of %s", problem, cmd.CommandPath(), strings.Join(names, ", ")))
		},
	}
	group.AddCommand(members...)
	return group
}
