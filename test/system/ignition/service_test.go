//go:build system

package ignition_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// service is the daemon with what systemd would give it: the unit's capabilities, a notify socket and a log stream.
type service struct {
	*exec.Cmd
	socket net.PacketConn
	log    string
}

func startService(t *testing.T, r *rig.Test, root string) *service {
	socket, err := net.ListenPacket("unixgram", "@"+t.TempDir())
	must.Succeed(t, err)
	t.Cleanup(func() { socket.Close() })
	log, err := os.Create(r.LogPath())
	must.Succeed(t, err)
	defer log.Close()
	var stream syscall.Stat_t
	must.Succeed(t, syscall.Fstat(int(log.Fd()), &stream))

	unit := must.Read(t, root+"/etc/systemd/system/metalstrap.service")
	kept := regexp.MustCompile(`CapabilityBoundingSet=(.*)`).FindStringSubmatch(unit)[1]
	capabilities := "-all" + strings.ToLower(strings.ReplaceAll(" "+kept, " CAP_", ",+"))
	cmd := r.Command(t.Context())
	cmd.Args = append([]string{"sh"}, sourced(root, fmt.Sprintf(`ulimit -c 0; umask 077
		exec setpriv --no-new-privs --inh-caps -all --bounding-set %s %q serve \
			--dir "$0/etc/metalstrap" --credentials-dir "$0$METALSTRAP_CREDENTIALS_DIR" \
			--remote-status-listen %s$METALSTRAP_REMOTE_STATUS_LISTEN`, capabilities, cmd.Path, r.VIP))...)
	cmd.Path, cmd.Stdout, cmd.Stderr = "/bin/sh", log, log
	cmd.Env = append(cmd.Env, "NOTIFY_SOCKET="+socket.LocalAddr().String(), "STATE_DIRECTORY="+root+"/var/lib/metalstrap",
		fmt.Sprintf("JOURNAL_STREAM=%d:%d", stream.Dev, stream.Ino))
	must.Succeed(t, cmd.Start())
	return &service{cmd, socket, log.Name()}
}

func (s *service) await(t *testing.T, want string) {
	t.Helper()
	must.Succeed(t, s.socket.SetDeadline(time.Now().Add(rig.Timeout)))
	for message := make([]byte, 4096); ; {
		length, _, err := s.socket.ReadFrom(message)
		if err != nil {
			t.Fatalf("waiting for %q: %v", want, err)
		} else if strings.Contains(string(message[:length]), want) {
			return
		}
	}
}

func TestTheDeliveredDirectoryInstallsAHostAsAService(t *testing.T) {
	r := stockRig(t)
	config, _ := writeIgnition(t, r, "--binary", rig.EmptyBinary(t))
	root := applied(t, config)
	daemon := startService(t, r, root)
	daemon.await(t, "READY=1")

	dropIn := must.Read(t, root+"/etc/systemd/system/progress.service.d/10-metalstrap.conf")
	holdBack := regexp.MustCompile(`ExecStartPre=\S+ (.*)`).FindStringSubmatch(dropIn)[1]
	r.Run(strings.Fields(strings.ReplaceAll(holdBack, " /", " "+root+"/"))...).Expect(t, 0)
	must.Contain(t, r.Run("status", "--json", "--remote", r.VIP).Stdout, `"done"`)
	daemon.await(t, "WATCHDOG=1\nSTATUS=done, 1 of 1 hosts installed")
	r.ExpectInstalled()
	for line := range strings.Lines(must.Read(t, daemon.log)) {
		if !regexp.MustCompile(`^<[346]>\D`).MatchString(line) {
			t.Errorf("want a priority and no time in %q", line)
		}
	}

	must.Succeed(t, daemon.Process.Signal(syscall.SIGABRT))
	_ = daemon.Wait()
	if daemon.ProcessState.Exited() {
		t.Errorf("the watchdog's signal gave %s, and the unit may take that for bad input", daemon.ProcessState)
	}

	must.Write(t, root+"/etc/metalstrap/master.ign", "not JSON")
	daemon = startService(t, r, root)
	_ = daemon.Wait()
	if daemon.ProcessState.ExitCode() != 2 {
		t.Errorf("bad input gave %s", daemon.ProcessState)
	}
	must.Contain(t, must.Read(t, daemon.log), "<3>the install directory "+root, "<3>master.ign: is not JSON")
}
