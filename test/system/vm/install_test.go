//go:build system

package vm

import (
	"context"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/cluster"
	"github.com/metalstrap/metalstrap/test/lab/installer"
	"github.com/metalstrap/metalstrap/test/lab/libvirt"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestMain(m *testing.M) { installer.Main(m) }

// installSite adds an installer, and the API server that its kubeconfig leads to.
type installSite struct {
	*site
	installer *installer.Program
	api       *cluster.Cluster
}

func TestInstallIsKilledAtEachStageThenDestroyedAndInstalledAgain(t *testing.T) {
	t.Parallel()
	rig.Isolated(t, func(t *testing.T) {
		s := &installSite{site: newSite(t, "127.7.0.5", libvirt.Options{})}
		s.configure(rig.Object{"bootstrapExternalStaticIP": staticIP, "bootstrapExternalStaticGateway": "127.7.0.1"})
		installer.Clear(t, s.Dir)
		kubeconfig := filepath.Join(s.Root, "kubeconfig")
		s.api = cluster.ForTest(t, cluster.Options{}, kubeconfig)
		s.installer = installer.New(t, installer.Settings{ReleaseImage: s.Depot.ReleaseImage, Kubeconfig: kubeconfig})

		s.killBeforeTheHosts()
		stop := s.outlastABlockedHost()
		s.failAndKillInTheWaits(stop)
		s.finishAndChangeNothing()
		s.reinstallOnce()
		s.destroyAndInstallAgain()
	})
}

func (s *installSite) install(flags ...string) []string {
	return append([]string{
		"install", "--installer", s.installer.Path, "--emulate", "--memory=256", "--cpus=1", "--binary=" + s.binary,
	}, flags...)
}

func (s *installSite) killAt(text string, flags ...string) {
	s.t.Helper()
	running := s.Start(s.install(flags...)...)
	running.Await(text)
	running.Kill()
}

func (s *installSite) killInside(command string, flags ...string) {
	s.t.Helper()
	s.installer.Hold(command)
	running := s.Start(s.install(flags...)...)
	s.installer.AwaitHeld(command)
	running.Kill()
	s.installer.Mend(command)
}

// inTerminal returns what a command has drawn.
func (s *installSite) inTerminal(args []string) string {
	screen, terminal := s.OpenTerminal()
	cmd := s.Command(s.t.Context(), args...)
	cmd.Stdout, cmd.Stderr, cmd.Env = terminal, terminal, append(cmd.Env, "TERM=xterm")
	s.Must(cmd.Start())
	terminal.Close()
	// The read ends with an error once the command has closed the terminal.
	drawn, _ := io.ReadAll(screen)
	_ = cmd.Wait()
	return string(drawn)
}

func (s *installSite) expectInstalls(times int) {
	s.t.Helper()
	installs := len(s.Host("m0").History().FinishedInstalls())
	made := s.installer.Successes(installer.CreateIgnition)
	if installs != times || made != times {
		s.t.Fatalf("%d installs and %d sets of Ignition configs, and not %d of each", installs, made, times)
	}
}

func (s *installSite) killBeforeTheHosts() {
	s.Host("m0").Hints = rig.Object{"deviceName": "/dev/sdz"}
	s.Must(s.WriteConfig())
	s.killAt("[1/7]")
	s.killInside(installer.CreateIgnition, "--yes")
	s.killAt("copying the images")
	s.killAt("[4/7]")
	s.expect(2, s.install("--reinstall", "--yes"), "metalstrap destroy")
}

func (s *installSite) outlastABlockedHost() (stop func()) {
	m0 := s.Host("m0")
	stop = s.runGuestDaemon()
	s.expect(1, s.install("--blocked-timeout=0", "--strict"), "--strict has no effect", "blocked: m0",
		"metalstrap retry m0", "VM is kept", "metalstrap-bundle-")

	screen := s.inTerminal(s.install("--blocked-timeout=2s"))
	must.Contain(s.t, screen, "The install needs you", "\x1b[J", "metalstrap retry m0")

	running := s.Start(s.install()...)
	running.Await("The install needs you")
	m0.Hints = rig.NewHost("m0", "master", 0).Hints
	m0.SetFaults(lab.Faults{HoldsInstall: true})
	s.Must(s.WriteConfig())
	s.expect(0, []string{"retry", "m0"})
	running.Await("m0: deploying")
	running.Interrupt()
	running.Wait().Expect(s.t, 1, "the same command resumes")
	m0.SetFaults(lab.Faults{})
	return stop
}

func (s *installSite) failAndKillInTheWaits(stopGuest func()) {
	s.killInside(installer.BootstrapComplete)
	s.installer.Fail(installer.BootstrapComplete)
	s.expect(1, s.install(), "Failed to wait for bootstrapping", "VM is kept", "--bootstrap "+staticIP,
		"metalstrap-bundle-")
	s.expect(0, []string{"vm", "status"})
	s.installer.Mend(installer.BootstrapComplete)

	// A kill that comes late must not let the run finish.
	s.installer.Hold(installer.InstallComplete)
	s.killAt("[6/7]")
	s.killInside(installer.InstallComplete)
	s.expectNothingOfOurs()
	stopGuest()
	s.installer.Fail(installer.InstallComplete)
	s.expect(1, s.install(), "ingress is not available", "get clusteroperators", "metalstrap-bundle-")
	s.installer.Mend(installer.InstallComplete)
}

func (s *installSite) finishAndChangeNothing() {
	// The installer that the install began with needn't be named again.
	end := s.expect(0, []string{"install"}, "The cluster is ready", installer.ConsoleURL, s.Kubeconfig(),
		"s  Create the Ignition configs", "s  Install the hosts", "s  in all")
	s.t.Log(end.Stdout)
	if strings.Contains(end.Stdout+end.Stderr, installer.Password) || strings.Contains(end.Stdout, "\x1b") ||
		strings.Contains(end.Stdout, "warning") {
		s.t.Errorf("a pipe gets a password, a control character or a warning: %s", end)
	}
	s.ExpectInstalled()
	s.expectInstalls(1)

	snapshot := func() string { return must.Run(s.t, "find", s.Dir, "-printf", "%p %T@\n") }
	before, writes := snapshot(), s.BMCWrites()
	s.expect(0, s.install("--json"), `"alreadyInstalled":true`, installer.ConsoleURL)
	waits := s.installer.Successes(installer.BootstrapComplete) + s.installer.Successes(installer.InstallComplete)
	if snapshot() != before || s.BMCWrites() != writes || waits != 2 {
		s.t.Errorf("something was changed or repeated: %d waits, and\n%s\nbecame\n%s", waits, before, snapshot())
	}

	// The same directory with another rack's config is not finished.
	s.Host("m0").MAC = "52:54:00:99:99:99"
	s.Must(s.WriteConfig())
	s.expect(2, s.install(), "no host in the config has its MAC")
	s.Host("m0").MAC = ""
	s.configure(rig.Object{"ingressVIPs": []string{"127.7.0.60"}})
	s.expect(0, s.install(), "keeps the old ones")
}

// installToTheEnd kills the first run once it has a VM, so that the second has the same flags and must not act on them.
func (s *installSite) installToTheEnd(flags ...string) {
	s.t.Helper()
	s.killAt("[4/7]", flags...)
	s.Must(s.api.Reset(context.Background()))
	stop := s.runGuestDaemon()
	defer stop()
	s.killInside(installer.InstallComplete, flags...)
	s.expect(0, s.install(flags...), "The cluster is ready")
	s.Host("m0").AwaitBoot()
}

func (s *installSite) reinstallOnce() {
	first := installer.InfraID(s.t, s.Dir)
	s.expect(2, s.install("--reinstall"), "RESTART it", "--yes")
	if installer.InfraID(s.t, s.Dir) != first {
		s.t.Fatal("the running cluster's files were replaced without consent")
	}
	s.killAt("[3/7]", "--reinstall", "--yes")
	s.installToTheEnd("--reinstall")
	s.expect(2, s.install("--reinstall", "--yes"), "--reinstall has acted")
	s.expectInstalls(2)
}

func (s *installSite) destroyAndInstallAgain() {
	s.expect(0, []string{"destroy", "--yes"}, "IS RUNNING", "POWER OFF")
	if s.Host("m0").PoweredOn() {
		s.t.Fatal("m0 is on")
	}
	s.Must(s.api.Reset(context.Background()))

	// This VM never answers, so its journal is lost with it.
	s.expect(2, s.install(), "--yes")
	s.killAt("[4/7]", "--yes", "--workers")
	files := s.guestFiles()
	must.Contain(s.t, string(files["serve.env"]), `METALSTRAP_WORKERS="true"`)
	must.Contain(s.t, string(files["worker.ign"]), rig.Ignition("worker"))
	s.expect(0, []string{"destroy", "--yes"}, "-bootstrap will be removed")
	s.expectNothingOfOurs()
	s.expect(0, []string{"destroy"}, "nothing to destroy")

	s.installToTheEnd("--yes")
	if installs := len(s.Host("m0").History().FinishedInstalls()); installs != 3 {
		s.t.Errorf("m0 was installed %d times, for 3 clusters", installs)
	}
	s.expectNothingOfOurs()
}
