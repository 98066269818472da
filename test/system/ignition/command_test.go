//go:build system

package ignition_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/firstboot"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
	"github.com/metalstrap/metalstrap/test/lab/stock"
)

func writeIgnition(t *testing.T, r *rig.Test, args ...string) (path, stdout string) {
	t.Helper()
	path = filepath.Join(r.Root, "out.ign")
	return path, r.Run(append([]string{"ignition", "--output", path}, args...)...).Expect(t, 0).Stdout
}

func TestRealIgnitionAppliesTheOutput(t *testing.T) {
	r := stockRig(t)
	must.Write(t, r.Root+"/out.ign", "an older file, which everyone may read")
	config, stdout := writeIgnition(t, r)
	wantMode(t, config, 0o600)
	must.Contain(t, stdout, "ironic.container", "master-bmh-update.service", "(BareMetalHost m0)")
	root := applied(t, config)

	verdict := must.Run(t, root+"/usr/local/bin/metalstrap", "validate", "--dir", root+"/etc/metalstrap")
	must.Contain(t, verdict, "The config is valid")
	wantMode(t, root+"/etc/metalstrap", 0o700)
	wantMode(t, root+"/etc/metalstrap/install-config.yaml", 0o600)
	must.Contain(t, must.Read(t, root+stock.HostManifest(1)), "name: w0")
	for _, path := range []string{
		stock.HostManifest(0), "/etc/containers/systemd/ironic.container", "/etc/systemd/system/master-bmh-update.service",
	} {
		if _, err := os.Stat(root + path); err == nil {
			t.Errorf("%s is still there", path)
		}
	}
	firstboot.ExpectSoundUnits(t, root, "metalstrap.service", "metalstrap-firewall.service", "progress.service")
	must.Run(t, "systemctl", "--root", root, "preset-all")
	for _, link := range []string{
		"multi-user.target.wants/metalstrap.service", "metalstrap.service.wants/metalstrap-firewall.service",
	} {
		if _, err := os.Lstat(root + "/etc/systemd/system/" + link); err != nil {
			t.Error(err)
		}
	}
	score := must.Run(t, "systemd-analyze", "security", "--offline=true", "--threshold=30", "--root", root,
		"metalstrap.service")
	must.Contain(t, score, "exposure level")
}

func TestABinaryFromAURLIsCheckedByItsHash(t *testing.T) {
	r, binary := stockRig(t), rig.EmptyBinary(t)
	program := must.Read(t, binary)
	var tampered atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(program))
		if tampered.Load() {
			_, _ = w.Write([]byte("!"))
		}
	}))
	defer server.Close()
	config, _ := writeIgnition(t, r, "--binary", binary, "--binary-url", server.URL)
	if must.Read(t, applied(t, config)+"/usr/local/bin/metalstrap") != program {
		t.Error("the binary differs")
	}
	tampered.Store(true)
	must.Contain(t, fmt.Sprint(firstboot.Apply(t, config, firstboot.NewRoot(t), true)), "hash verification failed")
}

func TestServesFlagsStayTextAndOutOfTheUnits(t *testing.T) {
	const stream = "http://me:canary@127.0.0.1:1/a b?c=\"$HOME\"&d=`id`&e=%25n\\'#"
	r := stockRig(t)
	r.Must(r.WriteFile("login", "me:canary"))
	config, _ := writeIgnition(t, r, "--binary", rig.EmptyBinary(t), "--stream", stream, "--",
		"--wipe-all-disks", "--boot-timeout", "45m", "--advertise-address", "127.0.0.9", "--advertise-address", "::1",
		"--ironic-url", "http://127.0.0.1:1", "--ironic-credentials", r.Dir+"/login")
	root := applied(t, config)
	must.Contain(t, must.Run(t, "sh", sourced(root, "env")...),
		"METALSTRAP_STREAM="+stream+"\n", "METALSTRAP_WIPE_ALL_DISKS=true\n",
		"METALSTRAP_BOOT_TIMEOUT=45m0s\n", "METALSTRAP_ADVERTISE_ADDRESS=127.0.0.9,::1\n",
		"METALSTRAP_RELEASE_IMAGE="+r.Depot.ReleaseImage+"\n",
		"METALSTRAP_IRONIC_CREDENTIALS=/etc/metalstrap/ironic-credentials\n")
	wantMode(t, root+"/etc/metalstrap/ironic-credentials", 0o600)
	if strings.Contains(must.Read(t, config), "canary") {
		t.Error("a password is in a unit")
	}
}

func TestConsentReachesTheMachineOnce(t *testing.T) {
	r := stockRig(t)
	config, _ := writeIgnition(t, r, "--binary", rig.EmptyBinary(t), "--reinstall", "--take-over", "m0", "--wipe", "m0:S1",
		"--", "--wipe", "m0:S2", "--forget", "52:54:00:00:00:77")
	root := applied(t, config)
	settings := must.Run(t, "sh", sourced(root, "env")...)
	must.Contain(t, settings, "METALSTRAP_TAKE_OVER=m0\n", "METALSTRAP_WIPE=m0:S1,m0:S2\n", `{"dir":"`+r.Dir+`"}`)
	if strings.Contains(settings, "REINSTALL") || strings.Contains(settings, "FORGET") {
		t.Errorf("a flag that acts once would act at each restart:\n%s", settings)
	}
	must.Contain(t, must.Read(t, root+"/etc/metalstrap/.metalstrap/journal.json"), `"guardWaived": true`)
}

func TestTheMachineInstallsWorkersIfAsked(t *testing.T) {
	r := stockRig(t)
	config, _ := writeIgnition(t, r, "--workers", "--", "--max-booting", "7")
	root := applied(t, config)
	must.Contain(t, must.Run(t, "sh", sourced(root, "env")...), "METALSTRAP_MAX_BOOTING=7\n")
	must.Contain(t, must.Read(t, root+"/etc/metalstrap/worker.ign"), rig.Ignition("worker"))
	plan := must.Run(t, "sh", sourced(root, root+"/usr/local/bin/metalstrap validate --dir "+root+"/etc/metalstrap")...)
	must.Contain(t, plan, "2 to install, 0 left to the cluster")
}

func TestBadInputWritesNothing(t *testing.T) {
	r, binary := stockRig(t), rig.EmptyBinary(t)
	for want, args := range map[string][]string{
		"give it before the --": {"--", "--reinstall"},
		"goes before the --":    {"--", "--stream", "x"},
		"unknown flag":          {"--", "--wipe-some"},
		"must be a flag":        {"--", "--wipe-all-disks", "false"},
		"above 0":               {"--", "--attempts", "0"},
		"go after a --":         {"extra"},
		"would overwrite":       {"--output", r.Dir + "/master.ign"},
		"not a plain file":      {"--output", r.Dir},
		"no such file":          {"--output", r.Root + "/missing/out.ign"},
	} {
		result := r.Run(append([]string{"ignition", "--binary", binary, "--output", r.Root + "/out.ign"}, args...)...)
		_, err := os.Stat(r.Root + "/out.ign")
		if result.ExitCode != 2 || !strings.Contains(result.Stderr, want) || err == nil {
			t.Errorf("%q: want exit code 2, %q and no file; got %s", args, want, result)
		}
	}
}

func TestTheFirewallOpensEachPortOnce(t *testing.T) {
	rig.Isolated(t, func(t *testing.T) {
		r := stockRig(t)
		r.Edit = func(config rig.Object) { rig.Platform(config)["provisioningNetwork"] = "Managed" }
		r.Must(r.WriteConfig())
		config, _ := writeIgnition(t, r, "--binary", rig.EmptyBinary(t), "--",
			"--media-port", "8080", "--virtual-media-https")
		root := applied(t, config)
		for range 2 {
			must.Run(t, "sh", sourced(root, `"$0/usr/local/bin/metalstrap-open-ports"`)...)
		}
		for _, program := range []string{"iptables", "ip6tables"} {
			rules := must.Run(t, program, "--list-rules", "INPUT")
			must.Contain(t, rules, "tcp --dport 8080 ", "tcp --dport 6183 ", "tcp --dport 6385 ", "tcp --dport 6191 ",
				"udp --dport 67 ", "udp --dport 69 ", "udp --dport 547 ")
			if count := strings.Count(rules, "-j ACCEPT"); count != 7 {
				t.Errorf("%s has %d rules:\n%s", program, count, rules)
			}
		}
	})
}
