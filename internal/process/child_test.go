package process

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestStopEndsGrandchildren(t *testing.T) {
	reader, writer := io.Pipe()
	child, err := Start(Spec{Name: "shell", Path: "sh", Args: []string{"-c", "sleep 300 & echo $!; wait"}, Output: writer})
	if err != nil {
		t.Fatal(err)
	}
	var grandchild int
	if _, err := fmt.Fscan(bufio.NewReader(reader), &grandchild); err != nil {
		t.Fatal(err)
	}
	child.Stop()
	for deadline := time.Now().Add(time.Minute); identity(grandchild) != ""; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the grandchild still runs")
		}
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
	t.Cleanup(func() { _ = sleeper.Process.Kill(); _ = sleeper.Wait() })
	pid := sleeper.Process.Pid
	spec := Spec{Name: "sleep", PIDFile: filepath.Join(t.TempDir(), "pid")}

	if err := os.WriteFile(spec.PIDFile, fmt.Appendf(nil, "%d another-boot/1\n", pid), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := EndLeftover(spec); err != nil || identity(pid) == "" {
		t.Fatalf("a stranger was ended (error %v)", err)
	}

	if err := writePIDFile(spec.PIDFile, pid); err != nil {
		t.Fatal(err)
	}
	if err := EndLeftover(spec); err != nil || identity(pid) != "" {
		t.Fatalf("the leftover still runs (error %v)", err)
	}
}

func TestContainerImageIsNeverReadAsAFlag(t *testing.T) {
	spec := Container{Name: "x", Image: "--privileged", Command: []string{"ironic", "--config-file", "f"}}.Spec()
	if want := []string{"--", "--privileged", "--config-file", "f"}; !slices.Equal(spec.Args[len(spec.Args)-4:], want) {
		t.Fatal(strings.Join(spec.Args, " "))
	}
}
