package netns

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/metalstrap/metalstrap/test/lab/must"
)

// Namespace is another machine's network stack, beside the test's own.
type Namespace struct {
	file *os.File
}

// New makes a namespace that has only loopback. It works only inside Run.
func New(t testing.TB) *Namespace {
	t.Helper()
	n := &Namespace{}
	err := inAnotherNamespace(func() error { return unix.Unshare(unix.CLONE_NEWNET) }, func() (err error) {
		if n.file, err = os.Open("/proc/thread-self/ns/net"); err != nil {
			return err
		}
		// A test has no duplicate addresses to wait for.
		return os.WriteFile("/proc/sys/net/ipv6/conf/default/accept_dad", []byte("0"), 0)
	})
	if err == nil {
		err = n.IP("link set lo up")
	}
	if err != nil {
		t.Fatalf("make a network namespace: %v", err)
	}
	t.Cleanup(func() { n.file.Close() })
	return n
}

// Do calls f in the namespace. Sockets that f opens and commands that it starts stay there,
// but goroutines that it starts are outside.
func (n *Namespace) Do(f func() error) error {
	return inAnotherNamespace(func() error { return unix.Setns(int(n.file.Fd()), unix.CLONE_NEWNET) }, f)
}

func inAnotherNamespace(enter, f func() error) error {
	if !isolated() {
		return errors.New("refused outside netns.Run")
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return err
	}
	defer home.Close()
	if err := enter(); err != nil {
		return err
	}
	defer func() {
		if err := unix.Setns(int(home.Fd()), unix.CLONE_NEWNET); err != nil {
			panic(fmt.Sprintf("a thread is stuck in another network namespace: %v", err))
		}
	}()
	return f()
}

// IP runs `ip` commands in the namespace.
func (n *Namespace) IP(commands ...string) error {
	return n.Do(func() error { return ip(commands...) })
}

// DialContext connects from the namespace to an IP address and port.
func (n *Namespace) DialContext(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = n.Do(func() (err error) {
		conn, err = (&net.Dialer{}).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

// Plug gives the namespace a NIC, with a cable to a bridge of the test's. The name must be new to both.
func (n *Namespace) Plug(t testing.TB, bridge, name, mac string) {
	t.Helper()
	path := fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), n.file.Fd())
	IP(t, fmt.Sprintf("link add name %s master %s up type veth peer name %s address %s netns %s",
		name, bridge, name, mac, path))
	must.Succeed(t, n.IP("link set dev "+name+" up"))
}
