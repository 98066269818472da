package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/status"
	"github.com/metalstrap/metalstrap/internal/usecase"
)

// installDisplay is one way to show an install.
type installDisplay interface {
	usecase.InstallDisplay
	downloads() usecase.Downloads
	// finish shows the result. The error itself is printed as that of every command is.
	finish(usecase.InstallResult, error) error
}

func (c *installCommand) newDisplay(cmd *cobra.Command) installDisplay {
	question := newConfirmation(cmd, c.yes)
	if c.asJSON {
		return &installEvents{out: cmd.OutOrStdout(), confirmation: question}
	}
	hosts := new(statusCommand).newView(cmd)
	if stream, ok := hosts.(*statusStream); ok {
		stream.messages = stream.out
	}
	return &installText{statusView: hosts, out: cmd.OutOrStdout(), confirmation: question}
}

// installText is for people. In a terminal, downloads and hosts are redrawn in place; in a pipe, all is plain lines.
type installText struct {
	statusView
	confirmation
	out io.Writer
}

func stageTitle(stage usecase.Stage) string {
	return map[usecase.Stage]string{
		usecase.StageCheck:     "Check the config, the BMCs and the site",
		usecase.StageIgnition:  "Create the Ignition configs",
		usecase.StageCreateVM:  "Fetch the images, and start the bootstrap VM",
		usecase.StageHosts:     "Install the hosts",
		usecase.StageBootstrap: "Wait for the bootstrap",
		usecase.StageDestroyVM: "Remove the bootstrap VM",
		usecase.StageCluster:   "Wait for the cluster",
	}[stage]
}

func (t *installText) Begin(stage usecase.Stage) {
	stages := usecase.Stages()
	t.Say(fmt.Sprintf("[%d/%d] %s", slices.Index(stages, stage)+1, len(stages), stageTitle(stage)))
}

// End shows nothing, as the times are listed last.
func (t *installText) End(usecase.StageTime) {}

func (t *installText) Say(text string) {
	if screen, ok := t.statusView.(*statusScreen); ok {
		// The table is drawn again below the message.
		_ = screen.replace("")
	}
	fmt.Fprintln(t.out, status.Printable(text))
}

func (t *installText) Settled(last status.Status) error {
	err := t.statusView.finish(last)
	if screen, ok := t.statusView.(*statusScreen); ok {
		screen.drawn = 0
	}
	return err
}

// Findings leaves out the checks that passed, which 'metalstrap preflight' lists.
func (t *installText) Findings(findings []finding.Finding) {
	problems := slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return f.Severity == finding.OK })
	if len(problems) > 0 {
		_ = writeFindings(t.out, problems)
	}
	t.Say(fmt.Sprintf("%d checks passed.", len(findings)-len(problems)))
}

func (t *installText) Confirm(plan usecase.InstallPlan) error {
	return t.confirm(t.out, describeInstallPlan(plan), overwriteQuestion)
}

const overwriteQuestion = "Overwrite these disks?"

func describeInstallPlan(plan usecase.InstallPlan) string {
	var text strings.Builder
	fmt.Fprintf(&text, "\nThe plan for the cluster %s:\n", plan.Cluster)
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "HOST\tROLE\tSERVER\tPLAN")
	for _, h := range plan.Hosts {
		action := h.Plan()
		if h.PoweredOn && h.Disk != "" {
			action = "RESTART it, as it is running; " + action
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", h.Name, h.Role, describeServer(h.System, h.BMCAddress), tableCell(action))
	}
	_ = table.Flush()
	if plan.Reinstall {
		text.WriteString("With --reinstall, a cluster on these servers is destroyed, even one that is running.\n")
	}
	return text.String()
}

// describeServer falls back on the BMC's address, where that has given no serial number.
func describeServer(system bmc.System, address string) string {
	switch {
	case system == bmc.System{}:
		return tableCell(address)
	case system.SerialNumber == "":
		return tableCell(system.String() + " at " + address)
	default:
		return tableCell(system.String())
	}
}

func (t *installText) downloads() usecase.Downloads { return downloadsOn(t.out)() }

func (t *installText) finish(result usecase.InstallResult, failure error) error {
	if failure != nil {
		return nil
	}
	var text strings.Builder
	headline := "The cluster is ready."
	if result.AlreadyInstalled {
		headline = "The cluster is installed already, and nothing was changed."
	}
	fmt.Fprintf(&text, "\n%s\n", headline)
	if result.ConsoleURL != "" {
		fmt.Fprintf(&text, "  Console:     %s\n", result.ConsoleURL)
		fmt.Fprintf(&text, "  Login:       kubeadmin, with the password in %s\n", result.PasswordFile)
	}
	fmt.Fprintf(&text, "  Kubeconfig:  export KUBECONFIG=%s\n\n", shellescape.Quote(result.Kubeconfig))
	var total time.Duration
	for _, stage := range result.Stages {
		took := time.Duration(stage.Seconds * float64(time.Second)).Round(time.Second)
		total += took
		fmt.Fprintf(&text, "%10s  %s\n", took, stageTitle(stage.Stage))
	}
	fmt.Fprintf(&text, "%10s  in all\n", total)
	_, err := io.WriteString(t.out, status.Printable(text.String()))
	return err
}
