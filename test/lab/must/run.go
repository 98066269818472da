package must

import (
	"os/exec"
	"syscall"
	"testing"
)

// Run runs a program to its end, and returns all that it printed.
func Run(t testing.TB, program string, args ...string) string {
	t.Helper()
	return Output(t, exec.CommandContext(t.Context(), program, args...))
}

// Output is Run for a prepared command.
func Output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

// Start runs a server until stop is called or the test ends, even if that end is a crash.
func Start(t testing.TB, cmd *exec.Cmd) (stop func()) {
	t.Helper()
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	Succeed(t, cmd.Start())
	stop = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	t.Cleanup(stop)
	return stop
}
