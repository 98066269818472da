// Package support collects what goes into a support bundle.
package support

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"text/tabwriter"

	"github.com/metalstrap/metalstrap/internal/bundle"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/logfile"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/status"
)

// Evidence is what a support bundle is made from. It needs no running daemon.
type Evidence struct {
	Folder         journal.Folder
	CredentialsDir string
	// Config is the text of install-config.yaml, or empty.
	Config secret.String
	// Status is that of the running daemon. Without it, the last status in the folder is used.
	Status *status.Status
	// Version is that of the program that writes the bundle. By default it is that of the last run of serve.
	Version string
}

func (e Evidence) status() (status.Status, error) {
	if e.Status != nil {
		return *e.Status, nil
	}
	last, err := status.ReadLast(e.Folder)
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("the daemon didn't answer, and left none; journal.json has each host's timeline and inventory")
	}
	return last, err
}

// WriteBundle writes the bundle, a tar.gz.
func (e Evidence) WriteBundle(out io.Writer) error {
	current, noStatus := e.status()
	b := bundle.New(out)
	token := filepath.Join(e.CredentialsDir, journal.StatusTokenFile)
	for _, file := range []string{e.Folder.Path(journal.KeyFile), e.Folder.Inspection().Path(journal.KeyFile), token} {
		stored, _ := secret.Read(file)
		b.Hide(stored)
	}
	e.addConfigs(b)
	addJSON := func(name string, value any, err error) {
		if err != nil {
			b.LeaveOut(name, err)
		} else {
			b.AddJSON(name, value)
		}
	}
	addJSON("status.json", current, noStatus)
	if noStatus == nil {
		b.AddText("status.txt", status.Table{Columns: status.TableColumns}.Render(current))
	}
	state, err := e.Folder.Read()
	addJSON(journal.FileName, state, err)
	run, err := load[Run](e.Folder, journal.ServeFile)
	addJSON(journal.ServeFile, run, err)
	checked, err := load[preflightRecord](e.Folder, journal.PreflightFile)
	addJSON(journal.PreflightFile, checked, err)

	addMachine(b, cmp.Or(e.Version, run.Version))
	b.AddText("hosts.txt", describeHosts(state))
	e.addLogs(b, state)
	return b.Close()
}

func addMachine(b *bundle.Bundle, version string) {
	if build, ok := debug.ReadBuildInfo(); ok {
		b.AddText("build.txt", "metalstrap "+version+"\n\n"+build.String())
	}
	network, err := describeNetwork()
	if err != nil {
		network += "The list is not whole: " + err.Error() + "\n"
	}
	b.AddText("network.txt", network)
}

// describeHosts gives the names by which Ironic's log knows each host.
func describeHosts(state journal.State) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "HOST\tROLE\tBOOT MAC\tID\tNODE IN IRONIC\tBMC")
	for _, e := range state.Entries() {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", e.Name, e.Role, e.BootMAC, e.ID, cmp.Or(e.InventoryOf, "-"), e.BMC)
	}
	_ = table.Flush()
	return text.String()
}

// withHostName puts the host's name before that of an agent's archive, which Ironic makes of the node's UUID and name.
func withHostName(archive string, state journal.State) string {
	for _, entry := range state.Entries() {
		for _, mark := range []string{entry.InventoryOf, strings.ReplaceAll(string(entry.ID), ":", "")} {
			if mark != "" && strings.Contains(archive, mark) {
				return entry.Name + "_" + archive
			}
		}
	}
	return archive
}

func (e Evidence) addConfigs(b *bundle.Bundle) {
	if e.Config.IsEmpty() {
		b.LeaveOut("install-config.yaml", errors.New("it could not be read"))
	} else {
		b.AddConfig("install-config.yaml", e.Config)
	}
	if corrected := e.Folder.CorrectionText(); !corrected.IsEmpty() {
		b.AddConfig("install-config.retry.yaml", corrected)
	}
}

func (e Evidence) addLogs(b *bundle.Bundle, state journal.State) {
	for _, log := range []string{journal.DaemonLog, journal.IronicLog, journal.DnsmasqLog} {
		for _, name := range []string{logfile.Older(log), log} {
			b.AddLog("logs/"+name, e.Folder.Path(name))
			b.AddLog("logs/inspect/"+name, e.Folder.Inspection().Path(name))
		}
	}
	archives, err := os.ReadDir(e.Folder.Path(journal.AgentLogsDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		b.LeaveOut("logs/agents", err)
	}
	for _, archive := range archives {
		file := filepath.Join(e.Folder.Path(journal.AgentLogsDir), archive.Name())
		b.AddArchive("logs/agents/"+withHostName(archive.Name(), state), file)
	}
}
