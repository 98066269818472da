package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/metalstrap/metalstrap/test/lab"
)

// Report is the end of each log, and of what happened to each server.
func (r *Rig) Report() string {
	var report strings.Builder
	section := func(title, text string, most int) {
		lines := strings.Split(strings.TrimSpace(text), "\n")
		fmt.Fprintf(&report, "\n===== %s\n", title)
		for _, line := range lines[max(0, len(lines)-most):] {
			fmt.Fprintf(&report, "%.400s\n", line)
		}
	}
	section("the daemon", r.Log(), 60)
	for _, pattern := range []string{"*.log", "*/*.log"} {
		logs, _ := filepath.Glob(filepath.Join(r.StateDir, pattern))
		for _, path := range logs {
			if text, _ := os.ReadFile(path); !strings.Contains(r.Log(), string(text)) {
				section(path, string(text), 30)
			}
		}
	}
	if status, err := r.Status(); err == nil {
		fmt.Fprintln(&report, status.unfinishedHosts())
	}
	for _, h := range r.Hosts[:min(len(r.Hosts), 6)] {
		section(h.Name+": "+string(h.History().State), h.Console(), 40)
	}
	return report.String()
}

// Console is the server's events and its BMC's writes, in order. Repeats are left out, as they would fill a report.
func (h *Host) Console() string {
	events := h.History().Events
	for _, write := range h.BMC.Writes() {
		events = append(events, lab.Event{Time: write.Time, Text: "BMC: " + strings.TrimSpace(write.What)})
	}
	slices.SortStableFunc(events, func(a, b lab.Event) int { return a.Time.Compare(b.Time) })
	events = slices.CompactFunc(events, func(a, b lab.Event) bool { return a.Text == b.Text })
	var text strings.Builder
	for _, event := range events {
		fmt.Fprintln(&text, event.Time.Format(time.TimeOnly+".000"), event.Text)
	}
	return text.String()
}
