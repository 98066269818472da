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

// EndLeftover ends the child that an earlier daemon recorded in spec's PIDFile, if it still runs.
func EndLeftover(spec Spec) error {
	defer cleanUp(spec)
	if spec.PIDFile == "" {
		return nil
	}
	text, err := os.ReadFile(spec.PIDFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("look for a leftover %s: %w", spec.Name, err)
	}
	var pid int
	var recorded string
	if _, err := fmt.Sscan(string(text), &pid, &recorded); err != nil {
		return nil // It names no process.
	}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		if identity(pid) == recorded {
			signalGroup(pid, signal)
		}
		for deadline := time.Now().Add(stopGrace); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
			if identity(pid) != recorded {
				return nil
			}
		}
	}
	return fmt.Errorf("the %s of an earlier run (process %d) will not end", spec.Name, pid)
}

func writePIDFile(path string, pid int) error {
	if path == "" {
		return nil
	}
	return renameio.WriteFile(path, fmt.Appendf(nil, "%d %s\n", pid, identity(pid)), 0o600)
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

func cleanUp(spec Spec) {
	if len(spec.Cleanup) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*stopGrace)
	defer cancel()
	_ = exec.CommandContext(ctx, spec.Cleanup[0], spec.Cleanup[1:]...).Run()
}
