package process

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
)

// The kinds of detached.
const (
	podmanContainer = "container"
	systemdUnit     = "unit"
)

// detached is a container or a unit, which keeps running when the child that started it is killed.
// The zero value stands for none.
type detached struct{ kind, name string }

// end ignores failures, as the usual one is that nothing of that name is left.
func (d detached) end() {
	ctx, cancel := context.WithTimeout(context.Background(), 3*stopGrace)
	defer cancel()
	switch d.kind {
	case podmanContainer:
		_ = exec.CommandContext(ctx, "podman", "rm", "--force", "--time", "0", "--ignore", "--", d.name).Run()
	case systemdUnit:
		_ = exec.CommandContext(ctx, "systemctl", "stop", "--", d.name).Run()
	}
}

// writePIDFile writes the line "PID IDENTITY", and "KIND NAME" for what is detached. The pid 0 is no process.
func writePIDFile(spec Spec, pid int) error {
	if spec.PIDFile == "" {
		return nil
	}
	text := fmt.Sprintf("%d %s\n", pid, identity(pid))
	if spec.detached.kind != "" {
		text += fmt.Sprintf("%s %s\n", spec.detached.kind, spec.detached.name)
	}
	return renameio.WriteFile(spec.PIDFile, []byte(text), 0o600)
}

// EndLeftover ends what an earlier daemon recorded in a Spec's PIDFile: the child, and its container or unit.
func EndLeftover(pidFile string) error {
	text, err := os.ReadFile(pidFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("look for a program left by an earlier run: %w", err)
	}
	childLine, detachedLine, _ := strings.Cut(string(text), "\n")

	var left detached
	if _, err := fmt.Sscan(detachedLine, &left.kind, &left.name); err == nil {
		defer left.end()
	}
	var pid int
	var recorded string
	if _, err := fmt.Sscan(childLine, &pid, &recorded); err != nil {
		return nil // It names no process.
	}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		if identity(pid) == recorded {
			signalGroup(pid, signal)
		}
		if awaitEnd(pid, recorded) {
			return nil
		}
	}
	return fmt.Errorf("process %d, which an earlier run recorded in %s, will not end", pid, pidFile)
}

// awaitEnd reports whether the process with that identity has ended within stopGrace.
func awaitEnd(pid int, recorded string) bool {
	timeout := time.After(stopGrace)
	poll := time.Tick(20 * time.Millisecond)
	for identity(pid) == recorded {
		select {
		case <-poll:
		case <-timeout:
			return false
		}
	}
	return true
}

// identity tells a process from a later one with the same number. It is empty for one that has ended.
func identity(pid int) string {
	const stateField, startTimeField = 0, 19
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return ""
	}
	afterName := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if afterName[stateField] == "Z" {
		return ""
	}
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(boot)) + "/" + afterName[startTimeField]
}
