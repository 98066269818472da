package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
)

// Daemon is one run of `metalstrap serve`.
type Daemon struct {
	cmd  *exec.Cmd
	done chan struct{}
}

// Serve starts the daemon. Its output is added to Log.
func (r *Rig) Serve(args ...string) (*Daemon, error) {
	log, err := os.OpenFile(r.LogPath(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	fmt.Fprintln(log, "--- metalstrap serve", args)

	d := &Daemon{cmd: r.Command(context.Background(), append([]string{"serve"}, args...)...), done: make(chan struct{})}
	d.cmd.Stdout, d.cmd.Stderr = log, log
	d.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}

	// Held until the daemon is recorded, as a hook may want to kill it at its first request.
	r.mu.Lock()
	defer r.mu.Unlock()
	started := make(chan error)
	go d.run(started)
	if err := <-started; err != nil {
		return nil, err
	}
	r.daemon = d
	return d, nil
}

func (d *Daemon) run(started chan<- error) {
	runtime.LockOSThread() // Pdeathsig is tied to the thread
	defer runtime.UnlockOSThread()
	defer close(d.done)
	err := d.cmd.Start()
	started <- err
	if err == nil {
		_ = d.cmd.Wait()
	}
}

// Daemon returns the latest daemon, running or not, or nil.
func (r *Rig) Daemon() *Daemon {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.daemon
}

// LogPath is the file with the output of all the rig's daemons.
func (r *Rig) LogPath() string { return filepath.Join(r.Root, "serve.log") }

// Log returns that output.
func (r *Rig) Log() string {
	text, _ := os.ReadFile(r.LogPath())
	return string(text)
}

// PID is the daemon's process id.
func (d *Daemon) PID() int { return d.cmd.Process.Pid }

// Ended says whether the daemon has ended.
func (d *Daemon) Ended() bool {
	select {
	case <-d.done:
		return true
	default:
		return false
	}
}

// Wait returns the daemon's exit code, or -1 if a signal ended it.
func (d *Daemon) Wait() int {
	<-d.done
	return d.cmd.ProcessState.ExitCode()
}

// Stop sends SIGTERM, and returns the exit code.
func (d *Daemon) Stop() int {
	_ = d.cmd.Process.Signal(syscall.SIGTERM)
	return d.Wait()
}

// Kill sends SIGKILL to the daemon alone, and waits.
func (d *Daemon) Kill() {
	_ = d.cmd.Process.Signal(syscall.SIGKILL)
	d.Wait()
}
