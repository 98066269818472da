package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/status"
	"github.com/metalstrap/metalstrap/internal/usecase"
)

type destroyCommand struct {
	serveFlags
	yes, asJSON bool
}

func newDestroyCommand() *cobra.Command {
	var c destroyCommand
	cmd := &cobra.Command{
		Use:   "destroy",
		Short: "Power the cluster's servers off, and make the directory ready for a new install",
		Long: `List the servers, say whether their cluster answers, and ask. Then remove the bootstrap VM, power
the servers off, eject metalstrap's media, and move the journal and openshift-install's files into
a dated folder. The config and your manifests stay, and no disk is written.

A server is powered off only if this install or its cluster has had it, and its BMC shows that it
is the listed one. One that was booted and not installed is put back as it was found.
A dead BMC gives exit code 1, and the same command then tries only that host again.`,
		Example: `  metalstrap destroy --dir c`,
		Args:    noArguments,
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	registerYes(cmd.Flags(), &c.yes)
	c.borrow(cmd.Flags(), "dir", "install-config", "state-dir", "ironic-url", "ironic-credentials", "ironic-ca")
	cmd.Flags().Lookup("ironic-url").Usage = "the `URL` of the site's Ironic, if the install used one"
	cmd.Flags().BoolVar(&c.asJSON, "json", false, "print what was done as JSON")
	return cmd
}

func (c *destroyCommand) run(cmd *cobra.Command) error {
	siteIronic, err := c.ironic.endpoint()
	if err != nil {
		return badInput(err)
	}
	out := cmd.OutOrStdout()
	if c.asJSON {
		out = nil
	}
	report, failure := usecase.Destroy(cmd.Context(), usecase.DestroyOptions{
		Dir: c.directory.dir, ConfigPath: c.directory.configPath, StateDir: c.stateDir, SiteIronic: siteIronic,
		Say: sayer(cmd),
		Confirm: func(plan usecase.DestroyReport) error {
			return newConfirmation(cmd, c.yes).confirm(out, describeDestroyPlan(plan), "Destroy "+plan.Cluster+"?")
		},
	})
	if c.asJSON {
		result := struct {
			usecase.DestroyReport
			Error string `json:"error,omitempty"`
		}{DestroyReport: report}
		if failure != nil {
			result.Error = failure.Error()
		}
		return errors.Join(writeIndentedJSON(cmd.OutOrStdout(), result), failure)
	}
	if failure != nil {
		return failure
	}
	_, err = io.WriteString(out, status.Printable(c.describeResult(report)))
	return err
}

func describeDestroyPlan(plan usecase.DestroyReport) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "HOST\tSERVER\tPLAN")
	for _, s := range plan.Servers {
		fmt.Fprintf(table, "%s\t%s\t%s\n", s.Name, describeServer(s.System, s.BMCAddress), tableCell(describeAction(s)))
	}
	_ = table.Flush()
	fmt.Fprintf(&text, "\nThe cluster %s %s.\n", plan.Cluster, map[usecase.ClusterState]string{
		usecase.ClusterIsRunning: "IS RUNNING on these servers, and will stop",
		usecase.ClusterIsUnknown: "MAY BE RUNNING: it could not be asked which servers it has",
		usecase.ClusterIsDown:    "does not answer, or has none of these servers",
	}[plan.ClusterState])
	if plan.VM != "" {
		fmt.Fprintf(&text, "The bootstrap VM %s will be removed.\n", plan.VM)
	}
	if plan.MovedTo != "" {
		fmt.Fprintf(&text, "The journal, the Ignition configs and the kubeconfig will move to %s.\n", plan.MovedTo)
	}
	return text.String() + "No disk is written.\n"
}

func describeAction(s usecase.DestroyedServer) string {
	switch {
	case s.Error != "":
		return "CAN'T BE STOPPED: " + s.Error
	case s.Action == usecase.LeaveAlone:
		return "left alone"
	case s.Action == usecase.PutBack:
		return "put back as it was found: it was booted, and not installed"
	case s.PoweredOn:
		return "POWER OFF, and eject our media"
	default:
		return "it is off; eject our media"
	}
}

func (c *destroyCommand) describeResult(report usecase.DestroyReport) string {
	if len(report.Servers) == 0 {
		return "There is nothing to destroy: this directory has no journal, VM or Ignition configs.\n"
	}
	invocation := usecase.Target{Dir: c.directory.dir, ConfigPath: c.directory.configPath}.Invocation()
	return "Done. The disks still hold what was installed, until the next install overwrites them.\n" +
		"To install again: " + invocation.Command("install") + "\n"
}
