package journal

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func bootMAC(n int) string   { return fmt.Sprintf("52:54:00:00:%02x:%02x", n>>8, n&0xff) }
func secondMAC(n int) string { return fmt.Sprintf("52:54:00:01:%02x:%02x", n>>8, n&0xff) }

// entry is the record of the nth server, which has two NICs.
func entry(n int, stage host.Stage) Entry {
	record := host.Record{
		ID: host.ID(fmt.Sprint("id-", n)), Name: fmt.Sprint("m", n), BootMAC: bootMAC(n),
		BMC: fmt.Sprint("redfish://bmc-", n), Stage: stage,
	}
	if record.Begun() {
		record.Inventory = &host.Inventory{NICs: []host.NIC{{MAC: bootMAC(n)}, {MAC: secondMAC(n)}}}
	}
	return Entry{Record: record}
}

// listing returns options for a new install directory whose config has hosts with these MACs.
func listing(t *testing.T, macs ...string) Options {
	t.Helper()
	directory := &installconfig.Directory{
		Path: t.TempDir(), InfraID: "demo-x7k2p", ConfigText: secret.New("the first config"),
		Config: &installconfig.Config{ClusterName: "demo", BaseDomain: "example.com"},
	}
	options := Options{Folder: Local(directory.Path), Directory: directory}
	list(options, macs...)
	return options
}

func list(options Options, macs ...string) {
	config := options.Directory.Config
	config.Hosts = nil
	for i, mac := range macs {
		config.Hosts = append(config.Hosts, host.Host{Name: fmt.Sprint("m", i), BootMAC: mac})
	}
}

func open(t testing.TB, options Options) *Journal {
	t.Helper()
	j, err := Open(options)
	must.Succeed(t, err)
	t.Cleanup(func() { _ = j.Close() })
	return j
}

func commit(t testing.TB, options Options) *Journal {
	t.Helper()
	j := open(t, options)
	must.Succeed(t, j.Commit())
	return j
}

// run stands for one run of the daemon, which stores these entries and ends.
func run(t *testing.T, options Options, entries ...Entry) State {
	t.Helper()
	j := commit(t, options)
	for _, e := range entries {
		must.Succeed(t, j.Put(e))
	}
	must.Succeed(t, j.Close())
	return j.State()
}

func store(t *testing.T, folder Folder, text string) {
	t.Helper()
	must.Succeed(t, folder.Create())
	must.Succeed(t, os.WriteFile(folder.Path(FileName), []byte(text), 0o600))
}

func content(t *testing.T, folder Folder) string {
	t.Helper()
	return must.Read(t, folder.Path(FileName))
}

// expectRefusal checks that Preview foretells it, too.
func expectRefusal(t *testing.T, options Options, want string) error {
	t.Helper()
	_, previewErr := Preview(options)
	_, err := Open(options)
	if err == nil || !strings.Contains(err.Error(), want) || previewErr == nil || previewErr.Error() != err.Error() {
		t.Fatalf("want an error with %q; Open gave %v, and Preview %v", want, err, previewErr)
	}
	return err
}
