package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// worthTelling is how long a state must last to get a line. Simulated servers pass most in a moment.
const worthTelling = time.Second

// story turns successive statuses into lines, in the order in which their states began.
type story struct {
	out     io.Writer
	started time.Time
	// latest is each subject's present state, and told the last one printed.
	latest, told map[string]string
	untold       []state
}

type state struct {
	subject, text string
	since         time.Time
}

func newStory(out io.Writer, started time.Time) *story {
	return &story{out: out, started: started, latest: map[string]string{}, told: map[string]string{}}
}

func (s *story) see(status rig.Status, now time.Time) {
	for len(s.untold) > 0 && now.Sub(s.untold[0].since) >= worthTelling {
		s.tellOldest()
	}
	for _, h := range status.Hosts {
		s.note(state{h.Name, describeState(h), now})
	}
	if status.Phase == "done" {
		s.note(state{"daemon", status.Phase, now})
	}
}

func (s *story) note(present state) {
	if s.latest[present.subject] == present.text {
		return
	}
	s.latest[present.subject] = present.text
	s.untold = slices.DeleteFunc(s.untold, func(old state) bool { return old.subject == present.subject })
	if s.told[present.subject] != present.text {
		s.untold = append(s.untold, present)
	}
}

// flush tells the present states, however new.
func (s *story) flush() {
	for len(s.untold) > 0 {
		s.tellOldest()
	}
}

func (s *story) tellOldest() {
	oldest := s.untold[0]
	s.untold = s.untold[1:]
	s.told[oldest.subject] = oldest.text
	fmt.Fprintf(s.out, "%5.1f s  %-6s  %s\n", oldest.since.Sub(s.started).Seconds(), oldest.subject, oldest.text)
}

func describeState(h rig.HostStatus) string {
	detail := h.Error
	if detail == "" && h.WaitingFor != "" && h.Phase != "deployed" {
		detail = "waiting for " + h.WaitingFor
	}
	return strings.TrimSpace(fmt.Sprintf("%-12s %s", h.Phase, detail))
}
