package process

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

func TestStopEndsGrandchildren(t *testing.T) {
	reader, writer := io.Pipe()
	const script = "sleep 300 & echo $!; wait"
	child, err := Start(Spec{Name: "shell", Path: "sh", Args: []string{"-c", script}, Output: writer})
	if err != nil {
		t.Fatal(err)
	}
	var grandchild int
	if _, err := fmt.Fscan(bufio.NewReader(reader), &grandchild); err != nil {
		t.Fatal(err)
	}
	running := identity(grandchild)
	child.Stop()
	if !awaitEnd(grandchild, running) {
		t.Fatal("the grandchild still runs")
	}
}

func TestErrNamesTheExit(t *testing.T) {
	child, err := Start(Spec{Name: "shell", Path: "sh", Args: []string{"-c", "exit 3"}})
	if err != nil {
		t.Fatal(err)
	}
	<-child.Done()
	if got := child.Err().Error(); got != "shell ended: exit status 3" {
		t.Fatal(got)
	}
}

func TestLeftoverIsEndedButNotAStrangerWithItsNumber(t *testing.T) {
	sleeper := exec.Command("sleep", "300")
	sleeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := sleeper.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = sleeper.Process.Kill()
		_ = sleeper.Wait()
	})
	pid := sleeper.Process.Pid
	spec := Spec{PIDFile: filepath.Join(t.TempDir(), "pid")}

	if err := os.WriteFile(spec.PIDFile, fmt.Appendf(nil, "%d another-boot/1\n", pid), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := EndLeftover(spec.PIDFile); err != nil || identity(pid) == "" {
		t.Fatalf("a stranger was ended (error %v)", err)
	}

	if err := writePIDFile(spec, pid); err != nil {
		t.Fatal(err)
	}
	if err := EndLeftover(spec.PIDFile); err != nil || identity(pid) != "" {
		t.Fatalf("the leftover still runs (error %v)", err)
	}
}
