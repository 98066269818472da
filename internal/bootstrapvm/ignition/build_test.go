package ignition

import (
	"debug/elf"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/stock"
)

func TestOnlyWhatServeReadsGoesAlongAndPrivately(t *testing.T) {
	o := options(t, "")
	write(t, o.Directory.Path+"/auth/kubeconfig", "kind: Config")
	_, output := build(t, o)
	var names []string
	for _, file := range output.files() {
		if name, inside := strings.CutPrefix(file.path(), InstallDir+"/"); inside && file["mode"] == float64(0o600) {
			names = append(names, name)
		} else if inside {
			t.Errorf("%s has the mode %v", name, file["mode"])
		}
	}
	want := []string{"serve.env", ".metalstrap/status-authority.pem", ".metalstrap/status-token", "auth/kubeconfig",
		"bootstrap-summary.json", "install-config.yaml", "master.ign"}
	if diff := cmp.Diff(want, names); diff != "" {
		t.Error(diff)
	}
}

func TestTheJournalGoesAlong(t *testing.T) {
	o := options(t, "")
	o.Journal = &journal.State{Hosts: map[host.ID]journal.Entry{masterMAC: {}}, IronicStopped: true}
	saved, err := o.Journal.Encode()
	must.Succeed(t, err)
	result, output := build(t, o)
	if got := output.read(t, InstallDir+"/.metalstrap/journal.json"); !result.HasJournal || got != string(saved) {
		t.Errorf("the VM's journal is %q", got)
	}
}

func TestSettings(t *testing.T) {
	bootstrap := stock.Options{StaticAddress: "127.1.0.9/20", Files: map[string]string{stockKubeconfig: ""}}
	o := options(t, stockIgnition(bootstrap), "loadBalancer: {type: UserManaged}")
	_, output := build(t, o)
	must.Contain(t, output.read(t, settingsFile),
		`METALSTRAP_KUBECONFIG="`+stockKubeconfig, `METALSTRAP_ADVERTISE_ADDRESS="127.1.0.9"`,
		`METALSTRAP_PROVISIONING_MAC="`+stock.ProvisioningMAC, `METALSTRAP_REMOTE_STATUS_LISTEN=":6191"`)

	for want, flags := range map[string]map[string]string{
		"at every restart":  {"reinstall": "true"},
		"fixed in the VM":   {"state-dir": "/run"},
		"control character": {"stream": "x\nMETALSTRAP_WIPE_ALL_DISKS=true"},
	} {
		o.Flags = flags
		_, err := Build(o)
		wantError(t, err, want)
	}
	o.Flags, o.Files = nil, map[string][]byte{KubeconfigFile: []byte("user:\n  client-key: /home/me/key")}
	_, err := Build(o)
	wantError(t, err, "client-key names a file")
	_, err = Build(options(t, "", "loadBalancer: {type: UserManaged}"))
	wantError(t, err, "--advertise-address")
}

func TestNetwork(t *testing.T) {
	static := stockIgnition(stock.Options{StaticAddress: "127.1.0.9/20"})
	t.Run("from bootstrap.ign", func(t *testing.T) {
		result, output := build(t, options(t, static))
		want := Network{
			ExternalMAC: stock.ExternalMAC, ProvisioningMAC: stock.ProvisioningMAC, StaticIP: netip.MustParseAddr("127.1.0.9"),
		}
		if result.Network != want || output.file(ourKeyfile) != nil {
			t.Errorf("got %v, want %v and no second keyfile", result.Network, want)
		}
		must.Contain(t, output.read(t, unmanagedConf), "match-device=mac:"+stock.ProvisioningMAC+"\nmanaged=0")
	})
	t.Run("from the config", func(t *testing.T) {
		o := options(t, "", "bootstrapExternalStaticIP: 127.1.0.9", "bootstrapExternalStaticGateway: 127.1.0.1")
		result, output := build(t, o)
		must.Contain(t, output.read(t, ourKeyfile),
			"mac-address="+result.Network.ExternalMAC, "address1=127.1.0.9/20\ngateway=127.1.0.1\n")
	})
	t.Run("with no provisioning network, the external NIC stays managed", func(t *testing.T) {
		result, output := build(t, options(t, static, "provisioningNetwork: Disabled"))
		if result.Network.ProvisioningMAC != "" || output.file(unmanagedConf) != nil {
			t.Errorf("got %v", result.Network)
		}
	})
	t.Run("a config that disagrees", func(t *testing.T) {
		for _, line := range []string{"externalMACAddress: 52:54:00:00:00:07", "provisioningMACAddress: 52:54:00:00:00:07"} {
			_, err := Expected(options(t, static, line).Directory)
			wantError(t, err, "52:54:00:00:00:07 in the config")
		}
	})
}

func TestBinary(t *testing.T) {
	_, err := ReadBinary(writeProgram(t, elf.EM_X86_64, elf.PT_LOAD), "aarch64")
	wantError(t, err, "another architecture")
	_, err = ReadBinary(writeProgram(t, elf.EM_AARCH64, elf.PT_INTERP), "aarch64")
	wantError(t, err, "CGO_ENABLED=0")
	_, err = ReadBinary("build_test.go", "x86_64")
	wantError(t, err, "not a Linux program")

	o := options(t, "")
	program, err := os.ReadFile(o.Binary.Path)
	must.Succeed(t, err)
	if _, output := build(t, o); output.read(t, BinaryPath) != string(program) {
		t.Error("the embedded binary differs")
	}
	for address, want := range map[string]string{
		"files.test/metalstrap":  "must start with",
		"http://u:p@files.test/": "can't hold a password",
	} {
		o.Binary.URL = address
		_, err := Build(o)
		wantError(t, err, want)
	}
}
