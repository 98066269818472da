package cli

import (
	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/daemon"
	"github.com/metalstrap/metalstrap/internal/journal"
)

func newServeCommand() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Install the control plane, and hand it to the cluster",
		Long: `Fetch and serve the images, install each control-plane host through Ironic, and hand the
hosts' records to the cluster. Only the disk that 'metalstrap validate' lists is written.

It can be stopped at any moment. Run it again to go on: a finished host is never touched.`,
		Example: `  metalstrap serve --dir c
  metalstrap serve --dir c --stream stream.json --agent-image registry.example.com/ironic-agent:4.20`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			crashBySignal()
			options, err := flags.options(cmd)
			if err != nil {
				return badInput(err)
			}
			if options.InstallJournal, err = journal.Open(flags.journal); err != nil {
				return badInputUnlessMachine(err)
			}
			defer options.InstallJournal.Close()
			d, err := daemon.Open(options)
			if err != nil {
				return badInputUnlessMachine(err)
			}
			return d.Run(cmd.Context(), func() { go notifySystemd(cmd.Context(), d, options.Log) })
		},
	}
	flags.register(cmd.Flags())
	return cmd
}
