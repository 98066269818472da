package cli

import (
	"encoding/json"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/metalstrap/metalstrap/internal/daemon"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/status"
	"github.com/metalstrap/metalstrap/internal/support"
	"github.com/metalstrap/metalstrap/internal/usecase"
)

func newServeCommand() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Install the control plane, and hand it to the cluster",
		Long: `Fetch and serve the images, install the control plane through Ironic, and hand the hosts' records to
the cluster. With --workers it installs the workers too. Only the disks that 'metalstrap validate' lists
are written.

A server that is powered on is left alone without --take-over. A cluster that is running, or that
a journal in any state folder knows of, is not overwritten without --reinstall.

It can be stopped at any moment. Run it again to resume: a finished host is never touched.`,
		Example: `  metalstrap serve --dir c
  metalstrap serve --dir c --stream stream.json --agent-image registry.example.com/ironic-agent:4.20`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return serve(cmd, &flags) },
	}
	flags.register(cmd.Flags())
	return cmd
}

func serve(cmd *cobra.Command, flags *serveFlags) error {
	crashBySignal()
	request, err := flags.request(cmd)
	if err != nil {
		return err
	}
	if request.Reinstall && isService() {
		invocation := status.Invocation{Dir: request.Directory.Path, Sudo: true}
		once := invocation.Command("serve", "--reinstall", "--state-dir", string(request.Folder))
		return badInput(errors.New("--reinstall in a service would wipe the hosts again at every restart. " +
			"Stop the service, and run this once: " + once))
	}
	if request.Invocation, err = flags.invocationOf(request); err != nil {
		return badInput(err)
	}
	level, _ := flags.level()
	request.Log = newServeLogger(cmd.ErrOrStderr(), request.Folder.Path(journal.DaemonLog), level)
	return usecase.Serve(cmd.Context(), usecase.ServeOptions{
		Request:   request,
		Run:       support.Run{Version: versionLine(), Flags: givenFlags(cmd.Flags())},
		Listening: func(d *daemon.Daemon) { go notifySystemd(cmd.Context(), d, request.Log) },
	})
}

// invocationOf says how the user's commands reach this daemon, from any working directory.
func (f *serveFlags) invocationOf(request usecase.Request) (invocation status.Invocation, err error) {
	if f.invocation != "" {
		err = json.Unmarshal([]byte(f.invocation), &invocation)
		return invocation, err
	}
	target := f.directory.absolute()
	target.CredentialsDir, target.Listen = absolute(request.CredentialsDir), request.StatusListen
	if request.Folder != journal.Local(target.Dir) {
		target.StateDir = string(request.Folder)
	}
	invocation = target.Invocation()
	invocation.Sudo = isService()
	return invocation, nil
}

func isService() bool { return os.Getenv("NOTIFY_SOCKET")+os.Getenv("STATE_DIRECTORY") != "" }

// givenFlags returns the values of the flags that the command line or a variable has set, by name.
func givenFlags(flags *pflag.FlagSet) map[string]string {
	given := map[string]string{}
	flags.Visit(func(flag *pflag.Flag) {
		given[flag.Name] = flag.Value.String()
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			given[flag.Name] = strings.Join(list.GetSlice(), ",")
		}
	})
	return given
}
