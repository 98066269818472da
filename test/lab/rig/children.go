package rig

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Children returns the command lines, by process id, of the programs that the
// rig's daemons started and that still run, whether or not their daemon does.
// They are known by the rig's own state folder in their arguments.
func (r *Rig) Children() map[int]string {
	children := map[int]string{}
	if r.StateDir == "" {
		return children
	}
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		text, _ := os.ReadFile(file)
		line := strings.ReplaceAll(string(text), "\x00", " ")
		// A user who reads a log of the demo names the folder too, but not as a config file.
		if strings.Contains(line, "--config-file "+r.StateDir+"/") || strings.Contains(line, "--conf-file="+r.StateDir+"/") {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			children[pid] = line
		}
	}
	return children
}

// KillChildren sends SIGKILL to Ironic, and to dnsmasq if there is one, and waits until they are gone.
func (r *Rig) KillChildren() {
	children := r.Children()
	for pid := range children {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	deadline := time.Now().Add(Timeout)
	for pid := range children {
		for r.Children()[pid] != "" && time.Now().Before(deadline) {
			time.Sleep(5 * time.Millisecond)
		}
	}
}
