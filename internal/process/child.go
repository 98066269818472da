// Package process runs child programs that don't outlive the daemon.
package process

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// stopGrace is how long a child may take to end before it is killed.
const stopGrace = 10 * time.Second

// Spec says how to run a child. Args must hold no secret: every user can read them.
type Spec struct {
	Name string
	Path string
	Args []string
	// Env is the whole environment; nil means the daemon's own.
	Env    []string
	Output io.Writer
	// PIDFile records what was started, so that a later daemon can end it, should this one be killed.
	PIDFile string

	// detached is what the child starts outside its process group.
	detached detached
}

// Child is a running program, with its process group.
type Child struct {
	pid       int
	done      chan struct{}
	err       error
	succeeded bool
}

// Start ends what an earlier daemon left of spec, and starts it anew.
func Start(spec Spec) (*Child, error) {
	if err := EndLeftover(spec.PIDFile); err != nil {
		return nil, err
	}
	// The name may be taken though no record says so, as after the loss of the state folder.
	spec.detached.end()
	// A container is recorded before it exists, as the daemon may be killed at any moment.
	if err := writePIDFile(spec, 0); err != nil {
		return nil, fmt.Errorf("start %s: %w", spec.Name, err)
	}
	child := &Child{done: make(chan struct{})}
	started := make(chan error)
	go child.run(spec, started)
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", spec.Name, err)
	}
	if err := writePIDFile(spec, child.pid); err != nil {
		child.Stop()
		return nil, fmt.Errorf("start %s: %w", spec.Name, err)
	}
	return child, nil
}

// Run starts spec and waits for its end, or stops it when ctx ends. It returns nil if the child exited with 0.
func Run(ctx context.Context, spec Spec) error {
	child, err := Start(spec)
	if err != nil {
		return err
	}
	defer child.Stop()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-child.done:
	}
	if child.succeeded {
		return nil
	}
	return child.err
}

func (c *Child) run(spec Spec, started chan<- error) {
	// The kernel sends Pdeathsig when the starting thread ends, so that thread must stay.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer close(c.done)

	cmd := exec.Command(spec.Path, spec.Args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = spec.Env, spec.Output, spec.Output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		started <- err
		return
	}
	c.pid = cmd.Process.Pid
	started <- nil

	if err := cmd.Wait(); err != nil {
		c.err = fmt.Errorf("%s ended: %w", spec.Name, err)
	} else {
		c.err = fmt.Errorf("%s ended", spec.Name)
		c.succeeded = true
	}
	signalGroup(c.pid, syscall.SIGKILL)
	spec.detached.end()
}

// Done is closed when the child has ended.
func (c *Child) Done() <-chan struct{} { return c.done }

// Err says how the child ended. It may be called once Done is closed.
func (c *Child) Err() error { return c.err }

// Stop asks the child to end, kills it if it lingers, and waits.
func (c *Child) Stop() {
	select {
	case <-c.done:
		return
	default:
	}
	signalGroup(c.pid, syscall.SIGTERM)
	select {
	case <-c.done:
	case <-time.After(stopGrace):
		c.Kill()
	}
}

// Kill ends the child at once, and waits.
func (c *Child) Kill() {
	select {
	case <-c.done:
	default:
		signalGroup(c.pid, syscall.SIGKILL)
		<-c.done
	}
}

func signalGroup(pid int, signal syscall.Signal) {
	// The only possible failure is that the group is gone already.
	_ = syscall.Kill(-pid, signal)
}
