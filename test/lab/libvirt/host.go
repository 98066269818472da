// Package libvirt runs a real libvirtd that shares nothing with the machine's own: it has its own
// mounts and processes, and the network of the test, which must be inside netns.Run.
package libvirt

import (
	_ "embed"
	"errors"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
	golibvirt "github.com/digitalocean/go-libvirt"

	"github.com/metalstrap/metalstrap/test/lab/netns"
)

//go:embed host.sh
var hostScript string

const startTimeout = 5 * time.Minute

// Options say what a host runs beside libvirtd.
type Options struct{ SSH bool }

// Host is a running libvirtd, and a connection to it.
type Host struct {
	*golibvirt.Libvirt
	// URI is for libvirtURI.
	URI  string
	t    testing.TB
	root string
}

// Start runs a host until the test ends. Its guests end with it.
func Start(t testing.TB, options Options) *Host {
	t.Helper()
	netns.IP(t, "link set lo up") // which is refused in the machine's own network
	// A socket's path must be short.
	root, err := os.MkdirTemp("", "libvirt-")
	h := &Host{t: t, root: root}
	h.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	h.URI = socketURI(h.socket())
	h.writeFiles()
	if options.SSH {
		h.configureSSH()
	}
	h.connect(h.run())
	return h
}

// Path is where the test finds a file under the host's /etc, /var or /run.
func (h *Host) Path(onHost string) string { return filepath.Join(h.root, onHost) }

func (h *Host) socket() string { return h.Path("/run/libvirt/libvirt-sock") }

func socketURI(socket string) string { return "qemu+unix:///system?socket=" + socket }

func (h *Host) writeFiles() {
	for _, folder := range []string{
		"/etc/libvirt", "/var/lib/libvirt", "/var/log/libvirt/qemu", "/var/cache", "/run/sshd",
	} {
		h.must(os.MkdirAll(h.Path(folder), 0o755))
	}
	h.must(os.Symlink("/run", h.Path("/var/run")))
	h.write("/etc/passwd", `root:*:0:0::/:/bin/sh
libvirt-qemu:*:64055:64055::/:/bin/false
sshd:*:64056:64055::/:/bin/false
`)
	h.write("/etc/group", "root:*:0:\nlibvirt-qemu:*:64055:\nkvm:*:64057:\n")
	h.write("/etc/libvirt/libvirtd.conf", `auth_unix_rw = "none"
auth_unix_ro = "none"
unix_sock_rw_perms = "0700"
`)
	h.write("/etc/libvirt/qemu.conf", `user = "root"
group = "root"
cgroup_controllers = []
namespaces = []
stdio_handler = "file"
remember_owner = 0
`)
}

func (h *Host) write(onHost, text string) { h.must(os.WriteFile(h.Path(onHost), []byte(text), 0o600)) }

func (h *Host) run() (ended <-chan error) {
	log, err := os.Create(h.Path("log"))
	h.must(err)
	defer log.Close()
	cmd := exec.Command("sh", "-c", hostScript, "host", h.root)
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL,
	}
	started, done := make(chan error), make(chan error, 1)
	go func() {
		runtime.LockOSThread() // Pdeathsig is tied to the thread
		defer close(done)
		err := cmd.Start()
		started <- err
		if err == nil {
			done <- errors.Join(errors.New("libvirtd has ended"), cmd.Wait())
		}
	}()
	h.must(<-started)
	h.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-done
		if text, _ := os.ReadFile(log.Name()); h.t.Failed() {
			h.t.Logf("libvirtd's log ends with:\n%s", text[max(0, len(text)-2000):])
		}
	})
	return done
}

func (h *Host) connect(ended <-chan error) {
	uri, err := url.Parse(h.URI)
	h.must(err)
	h.Libvirt, err = backoff.Retry(h.t.Context(), func() (*golibvirt.Libvirt, error) {
		select {
		case err := <-ended:
			return nil, backoff.Permanent(err)
		default:
			return golibvirt.ConnectToURI(uri)
		}
	}, backoff.WithBackOff(backoff.NewConstantBackOff(100*time.Millisecond)), backoff.WithMaxElapsedTime(startTimeout))
	h.must(err)
	// The first call probes QEMU, which is slow.
	_, err = h.ConnectGetCapabilities()
	h.must(err)
}

func (h *Host) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal("the libvirt host:", err)
	}
}
