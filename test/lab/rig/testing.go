package rig

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/must"
)

// Test is a Rig whose failures end a test.
type Test struct {
	*Rig
	t testing.TB
}

// ForTest makes a rig that is closed when the test ends, and that prints its
// Report if the test failed. With METALSTRAP_LAB_KEEP set, its folder stays.
func ForTest(t testing.TB, options Options) *Test {
	t.Helper()
	test := &Test{t: t}
	var err error
	if options.Root == "" && os.Getenv("METALSTRAP_LAB_KEEP") != "" {
		options.Root, err = os.MkdirTemp("", "metalstrap-rig-")
		test.Must(err)
		t.Log("the rig's folder is", options.Root)
	}
	test.Rig, err = New(options)
	test.Must(err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(test.Report())
		}
		test.Close()
	})
	return test
}

// Must ends the test on an error.
func (r *Test) Must(err error) {
	r.t.Helper()
	must.Succeed(r.t, err)
}

// Serve starts the daemon.
func (r *Test) Serve(args ...string) *Daemon {
	r.t.Helper()
	daemon, err := r.Rig.Serve(args...)
	r.Must(err)
	return daemon
}

// ServeToEnd runs the daemon with --exit-when-done, and returns its exit code.
func (r *Test) ServeToEnd(args ...string) int {
	r.t.Helper()
	daemon := r.Serve(append(args, "--exit-when-done")...)
	r.Await("the daemon to exit", daemon.Ended)
	return daemon.Wait()
}

// Run runs a command to its end.
func (r *Test) Run(args ...string) Result {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Timeout)
	defer cancel()
	result, err := r.Rig.Run(ctx, args...)
	r.Must(err)
	return result
}

// Await waits for a condition.
func (r *Test) Await(what string, condition func() bool) {
	r.t.Helper()
	r.Must(r.Until(what, condition))
}

// AwaitStatus waits for a status that meets a condition.
func (r *Test) AwaitStatus(what string, condition func(Status) bool) Status {
	r.t.Helper()
	status, err := r.UntilStatus(what, condition)
	r.Must(err)
	return status
}

// AwaitDone waits for the daemon's phase "done". A blocked host fails the test.
func (r *Test) AwaitDone() Status {
	r.t.Helper()
	return r.AwaitStatus("the daemon to be done", func(s Status) bool {
		for _, h := range s.Hosts {
			r.refuseBlocked(h)
		}
		return s.Phase == "done"
	})
}

// AwaitHost waits until a host is in one of the phases. Being blocked fails the test, unless it is one of them.
func (r *Test) AwaitHost(name string, phases ...string) HostStatus {
	r.t.Helper()
	return r.AwaitStatus(fmt.Sprint(name, " to be ", phases), func(s Status) bool {
		reached := slices.Contains(phases, s.Host(name).Phase)
		if !reached {
			r.refuseBlocked(s.Host(name))
		}
		return reached
	}).Host(name)
}

func (r *Test) refuseBlocked(h HostStatus) {
	r.t.Helper()
	if h.Phase == "blocked" {
		r.t.Fatalf("%s is blocked: %s", h.Name, h.Error)
	}
}

// ExpectInstalled lets the named hosts finish booting, and checks them with
// CheckInstalled(HintedDisk). With no names it checks the control plane, and
// that the workers are untouched.
func (r *Test) ExpectInstalled(names ...string) {
	r.t.Helper()
	for _, name := range names {
		if r.Host(name) == nil {
			r.t.Errorf("the rig has no host %s", name)
		}
	}
	for _, h := range r.Hosts {
		var err error
		switch {
		case len(names) == 0 && h.Role == "worker":
			err = h.CheckUntouched()
		case len(names) == 0 || slices.Contains(names, h.Name):
			h.AwaitBoot()
			err = h.CheckInstalled(HintedDisk)
		}
		if err != nil {
			r.t.Error(err)
		}
	}
}
