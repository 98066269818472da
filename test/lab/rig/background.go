package rig

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/must"
)

// Background is a command that runs beside the test.
type Background struct {
	// Timeout bounds each wait.
	Timeout time.Duration

	r      *Test
	cmd    *exec.Cmd
	output string
	done   chan struct{}
}

// Start starts a command, which is killed when the test ends.
func (r *Test) Start(args ...string) *Background {
	r.t.Helper()
	output, err := os.CreateTemp(r.Root, "output-")
	r.Must(err)
	defer output.Close()
	b := &Background{
		Timeout: must.Timeout, r: r, cmd: r.Command(context.Background(), args...), output: output.Name(),
		done: make(chan struct{}),
	}
	b.cmd.Stdout, b.cmd.Stderr = output, output
	r.Must(b.cmd.Start())
	go func() {
		_ = b.cmd.Wait()
		close(b.done)
	}()
	r.t.Cleanup(b.Kill)
	return b
}

// Output returns all that the command has printed so far.
func (b *Background) Output() string { return must.Read(b.r.t, b.output) }

// Await waits until the command has printed a text.
func (b *Background) Await(text string) {
	b.r.t.Helper()
	ticker, deadline := time.NewTicker(20*time.Millisecond), time.After(b.Timeout)
	defer ticker.Stop()
	for isOver := false; !strings.Contains(b.Output(), text); {
		if isOver {
			b.r.t.Fatalf("%q has not printed %q, but:\n%s", b.cmd.Args[1:], text, b.Output())
		}
		select {
		case <-ticker.C:
		case <-b.done:
			isOver = true
		case <-deadline:
			isOver = true
		}
	}
}

// Kill sends SIGKILL to the command alone, and waits.
func (b *Background) Kill() {
	_ = b.cmd.Process.Kill()
	<-b.done
}

// Interrupt does what Ctrl-C does.
func (b *Background) Interrupt() { b.r.Must(b.cmd.Process.Signal(os.Interrupt)) }

// Wait returns how the command ended, with all of its output as Stdout.
func (b *Background) Wait() Result {
	b.r.t.Helper()
	select {
	case <-b.done:
	case <-time.After(b.Timeout):
		b.r.t.Fatalf("%q has not ended:\n%s", b.cmd.Args[1:], b.Output())
	}
	arguments := strings.Join(b.cmd.Args[1:], " ")
	return Result{Stdout: b.Output(), ExitCode: b.cmd.ProcessState.ExitCode(), arguments: arguments}
}
