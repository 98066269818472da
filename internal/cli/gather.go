package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/support"
)

type gatherCommand struct {
	endpointFlags
	output string
}

func newGatherCommand() *cobra.Command {
	var c gatherCommand
	cmd := &cobra.Command{
		Use:   "gather",
		Short: "Write a support bundle with no secret in it",
		Long: `Write one archive with the status, each host's timeline and inventory, the config, and the logs of
the daemon, Ironic, dnsmasq and the agents. Passwords, tokens and keys are masked. Names,
addresses and serial numbers stay.

It asks the daemon. If that fails, it reads the state folder.`,
		Example: `  metalstrap gather --dir c`,
		Args:    noArguments,
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVarP(&c.output, "output", "o", "", "the new `file` (default metalstrap-bundle-TIME.tar.gz)")
	c.register(cmd.Flags())
	return cmd
}

func (c *gatherCommand) run(cmd *cobra.Command) error {
	name := cmp.Or(c.output, time.Now().Format("metalstrap-bundle-20060102-150405.tar.gz"))
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return badInputUnlessMachine(fmt.Errorf("%w; name a new file with --output", err))
	}
	if err := errors.Join(c.write(cmd, file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(name))
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), name)
	return err
}

func (c *gatherCommand) write(cmd *cobra.Command, out io.Writer) error {
	archive, askErr := c.ask(cmd.Context())
	if askErr == nil {
		_, err := out.Write(archive)
		return err
	}
	state, err := c.stateDir()
	if _, misused := errors.AsType[exitError](askErr); misused || err != nil || cmd.Context().Err() != nil {
		return askErr
	}
	if !state.Has(journal.FileName, journal.DaemonLog) {
		return fmt.Errorf("there is nothing to gather: %s has no journal and no log, and the daemon can't be asked: %w", state, askErr)
	}
	say := sayer(cmd)
	say(fmt.Sprintf("warning: %s; reading %s instead", askErr, state))
	evidence := support.Evidence{Folder: state, CredentialsDir: cmp.Or(c.credentialsDir, string(state))}
	if directory, err := installconfig.Load(c.directory.dir, c.directory.configPath); err != nil {
		say("warning: the bundle has no config: " + err.Error())
	} else {
		evidence.Config = directory.ConfigText
	}
	return evidence.WriteBundle(out)
}

func (c *gatherCommand) ask(ctx context.Context) ([]byte, error) {
	endpoint, err := c.endpoint(ctx)
	if err != nil {
		return nil, err
	}
	// A daemon that hangs is found out here in seconds, while a bundle may rightly take minutes.
	if _, err := endpoint.Status(ctx); err != nil {
		return nil, err
	}
	return endpoint.Bundle(ctx)
}
