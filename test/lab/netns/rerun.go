// Package netns gives tests networks of their own, so that DHCP servers and address changes
// never touch the machine's. It needs root and iproute2.
package netns

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/must"
)

// outerVariable tells a re-run test which namespace it has left.
const outerVariable = "LAB_OUTER_NETNS"

// Run runs the calling test again in a new process and network namespace, and calls body there.
// Only loopback exists in it. Its devices and mounts are its own, and end with the test.
// Whatever the test does before calling Run happens in both processes.
func Run(t *testing.T, body func(t *testing.T)) {
	t.Helper()
	if isolated() {
		IP(t, "link set lo up")
		body(t)
		return
	}
	cmd := exec.Command("/proc/self/exe", "-test.v", "-test.run="+exactly(t.Name()))
	if deadline, ok := t.Deadline(); ok {
		cmd.Args = append(cmd.Args, "-test.timeout="+(time.Until(deadline)*9/10).String())
	}
	// The user's proxy can't be reached from inside.
	cmd.Env = append(os.Environ(), outerVariable+"="+current(), "NO_PROXY=*", "no_proxy=*")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET, Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL,
	}
	var output bytes.Buffer
	cmd.Stdout = io.MultiWriter(&output, t.Output())
	cmd.Stderr = cmd.Stdout
	cmd.WaitDelay = 10 * time.Second
	// Pdeathsig is sent when the starting thread ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cmd.Run(); err != nil {
		t.Fatalf("in its own network namespace (which takes root): %v", err)
	}
	if !strings.Contains(output.String(), "--- PASS: "+t.Name()+" ") {
		t.Fatal("the test did not run in its namespace")
	}
}

func exactly(testName string) string {
	levels := strings.Split(testName, "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	return strings.Join(levels, "/")
}

func current() string {
	name, _ := os.Readlink("/proc/thread-self/ns/net")
	return name
}

func isolated() bool {
	outer := os.Getenv(outerVariable)
	return outer != "" && current() != "" && current() != outer
}

// IP runs `ip` commands, each written as its arguments. It works only inside Run.
func IP(t testing.TB, commands ...string) {
	t.Helper()
	must.Succeed(t, ip(commands...))
}

func ip(commands ...string) error {
	if !isolated() {
		return fmt.Errorf("ip %q: refused outside netns.Run", commands)
	}
	cmd := exec.Command("ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("ip %q: %w: %s", commands, err, output)
	}
	return nil
}

// Bridge makes a switch that is up. The test's own side of it gets the addresses, such as 192.0.2.1/24.
func Bridge(t testing.TB, name string, addresses ...string) {
	t.Helper()
	IP(t, "link add name "+name+" type bridge forward_delay 0 mcast_snooping 0", "link set dev "+name+" up")
	for _, address := range addresses {
		IP(t, AddAddress(name, address))
	}
}

// AddAddress is the command for IP that adds an address, for use at once.
func AddAddress(device, address string) string {
	command := "address replace " + address + " dev " + device
	if strings.Contains(address, ":") {
		command += " nodad"
	}
	return command
}
