package lab

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/redfish"
)

// State is what a server is doing.
type State string

// The states.
const (
	Off       State = "off"
	Booting   State = "booting"
	Stuck     State = "stuck" // the last event says why
	InAgent   State = "running the agent"
	Installed State = "running the installed system"
)

// WriteKind is what was done to a disk.
type WriteKind string

// The kinds of write.
const (
	Install    WriteKind = "install"
	Wipe       WriteKind = "wipe"
	RemoveRAID WriteKind = "remove RAID"
)

// History is all that has happened to a server, apart from its BMC's record.
type History struct {
	State    State
	BootDisk int // the disk that it runs from, in state Installed
	Boots    []Boot
	Writes   []DiskWrite
	Events   []Event
}

// Boot is one start of the firmware.
type Boot struct {
	Time   time.Time
	Device redfish.Device
	// RanInstalled means that it started a system on a disk.
	RanInstalled bool
	// What the live system was given, if it got that far.
	Arguments []string
	Files     map[string][]byte
}

// DiskWrite is one change to a disk.
type DiskWrite struct {
	Time time.Time
	Disk int // its place in Spec.Disks
	Kind WriteKind

	// Of an install:
	Finished bool
	Ignition string
}

// Event is a line on the server's console.
type Event struct {
	Time time.Time
	Text string
}

// History returns a copy of the server's history.
func (s *Server) History() History {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.history
	h.Boots, h.Writes, h.Events = slices.Clone(h.Boots), slices.Clone(h.Writes), slices.Clone(h.Events)
	return h
}

// WritesTo returns the writes to one disk.
func (h History) WritesTo(disk int) []DiskWrite {
	return slices.DeleteFunc(slices.Clone(h.Writes), func(w DiskWrite) bool { return w.Disk != disk })
}

// FinishedInstalls returns the installs that ran to their end, on any disk.
func (h History) FinishedInstalls() []DiskWrite {
	return slices.DeleteFunc(slices.Clone(h.Writes), func(w DiskWrite) bool { return !w.Finished })
}

// LiveBoots counts the boots from anything but a disk.
func (h History) LiveBoots() int {
	return len(slices.DeleteFunc(slices.Clone(h.Boots), func(b Boot) bool { return b.Device == redfish.Disk }))
}

func (h *History) note(format string, args ...any) {
	h.Events = append(h.Events, Event{time.Now(), fmt.Sprintf(format, args...)})
}

func (h *History) beginBoot(device redfish.Device) {
	h.State = Booting
	h.Boots = append(h.Boots, Boot{Time: time.Now(), Device: device})
	h.note("boot from %s", device)
}

func (h *History) write(w DiskWrite) {
	w.Time = time.Now()
	h.Writes = append(h.Writes, w)
	h.note("disk %d: %s", w.Disk, w.Kind)
}

func (s *Server) update(change func(*History)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.history)
}

// whilePowered makes a change, unless the boot that ctx stands for is over.
func (s *Server) whilePowered(ctx context.Context, change func(*History)) {
	s.update(func(h *History) {
		if ctx.Err() == nil {
			change(h)
		}
	})
}

func (s *Server) note(ctx context.Context, format string, args ...any) {
	s.whilePowered(ctx, func(h *History) { h.note(format, args...) })
}
