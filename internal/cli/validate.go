package cli

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

type validation struct {
	Valid    bool                   `json:"valid"`
	Problems installconfig.Problems `json:"problems"`
	Hosts    []plannedHost          `json:"hosts"`
}

type plannedHost struct {
	Name    string    `json:"name"`
	Role    host.Role `json:"role"`
	BootMAC string    `json:"bootMACAddress"`
	Machine string    `json:"machine"`
	// Disk is what will be overwritten, and empty for a host that is left alone.
	Disk string `json:"disk,omitempty"`
}

func newValidateCommand() *cobra.Command {
	var directory directoryFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "validate",
		Short: "Check the config offline, and show which disks will be overwritten",
		Long: `Report every mistake in install-config.yaml at once, each with its line and its fix.
Then show which hosts will be installed, on which disk, and which are left alone.
Nothing is sent over the network. Exits with 2 if there is an error.`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			result, failure := validate(directory)
			write := result.writeText
			if asJSON {
				write = func(w io.Writer) error { return writeIndentedJSON(w, result) }
			}
			if err := write(cmd.OutOrStdout()); err != nil {
				return err
			}
			return failure
		},
	}
	directory.register(cmd.Flags())
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the problems and the plan as JSON")
	return cmd
}

func validate(flags directoryFlags) (validation, error) {
	result := validation{Problems: installconfig.Problems{}, Hosts: []plannedHost{}}
	d, err := installconfig.Load(flags.dir, flags.configPath)
	if err != nil {
		result.Problems = append(result.Problems, installconfig.Problem{Severity: installconfig.Error, Message: err.Error()})
		return result, badInput(errors.New("no config to check"))
	}
	result.Problems = append(append(result.Problems, d.Problems...), d.Check(installconfig.CheckOptions{Now: time.Now()})...)
	for _, h := range d.Config.Hosts {
		result.Hosts = append(result.Hosts, plannedHost{h.Name, h.Role, h.BootMAC, h.MachineName(d.InfraID), plannedDisk(h)})
	}
	if result.Valid = !result.Problems.HasErrors(); !result.Valid {
		return result, badInput(fmt.Errorf("%s is not valid", d.ConfigPath))
	}
	return result, nil
}

func plannedDisk(h host.Host) string {
	switch {
	case !h.IsControlPlane():
		return ""
	case h.DiskHints().IsEmpty():
		return "its only disk (with several, the host is blocked)"
	case h.Hints == nil:
		return fmt.Sprintf("%s (from hardwareProfile %s)", h.DiskHints(), h.HardwareProfile)
	default:
		return h.DiskHints().String()
	}
}

// writeText leaves out the plan of an invalid config, since correcting it may change the plan.
func (v validation) writeText(w io.Writer) error {
	for _, problem := range v.Problems {
		fmt.Fprintf(w, "%s: %s\n", problem.Severity, problem)
	}
	if !v.Valid {
		return nil
	}
	if len(v.Problems) > 0 {
		fmt.Fprintln(w)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "HOST\tROLE\tBOOT MAC\tPLAN")
	installed := 0
	for _, h := range v.Hosts {
		plan := "left alone"
		if h.Disk != "" {
			plan = "overwrite " + h.Disk
			installed++
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", h.Name, h.Role, h.BootMAC, plan)
	}
	fmt.Fprintf(table, "\nThe config is valid: %d to install, %d left to the cluster.\n", installed, len(v.Hosts)-installed)
	return table.Flush()
}
