package status

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/metalstrap/metalstrap/internal/host"
)

// TableColumns is the widest that a table gets.
const TableColumns = 100

// fewHosts is the most hosts that a table shows one by one, unless it is asked for all.
const fewHosts = 24

// isShort reports whether every host and warning can be shown by itself.
func (s Status) isShort() bool { return len(s.Hosts)+len(s.Warnings) <= fewHosts }

// color is a terminal's code for a way to show text.
type color string

const (
	plain  color = ""
	bold   color = "1"
	red    color = "1;31"
	green  color = "32"
	yellow color = "33"
)

// Table shows a status to people.
type Table struct {
	Columns int
	Color   bool
	// All shows every host, however many there are.
	All bool
}

// Render gives the summary, the hosts, what is wrong, and last the next step. Empty lines part the sections.
func (t Table) Render(s Status) string {
	t.All = t.All || s.isShort()
	var blocks []string
	for _, lines := range slices.Concat(
		[][]string{t.summary(s), t.hosts(s), t.surveys(s)},
		t.notes(s),
		[][]string{t.nextSteps(s)},
	) {
		if len(lines) > 0 {
			blocks = append(blocks, strings.Join(lines, "\n")+"\n")
		}
	}
	return strings.Join(blocks, "\n")
}

// Shorten cuts a rendered table down to that many lines. It keeps the next step, if that takes half of them at most.
func Shorten(table string, most int) string {
	lines := strings.Split(strings.TrimSuffix(table, "\n"), "\n")
	if len(lines) <= most {
		return table
	}
	next := strings.Split(strings.TrimSpace(table[strings.LastIndex(table, "\n\n")+1:]), "\n")
	if len(next) > most/2 {
		next = nil
	}
	kept := max(0, most-len(next)-1)
	gap := fmt.Sprintf("... and %d more lines, which 'metalstrap status' shows", len(lines)-kept-len(next))
	return strings.Join(slices.Concat(lines[:kept], []string{gap}, next), "\n") + "\n"
}

func (t Table) summary(s Status) []string {
	var lines []string
	for _, line := range wrap(oneLine(headline(s)), t.Columns) {
		lines = append(lines, t.paint(bold, line))
	}
	if s.WaitingFor != "" {
		lines = append(lines, wrap("Waiting for "+oneLine(s.WaitingFor)+s.ageOf(s.WaitingSince), t.Columns)...)
	}
	for _, image := range s.Images {
		if image.Bytes < image.TotalBytes {
			percent, total := 100*image.Bytes/image.TotalBytes, humanize.IBytes(uint64(image.TotalBytes))
			lines = append(lines, fmt.Sprintf("Fetching %s: %d%% of %s", oneLine(image.Name), percent, total))
		}
	}
	if !t.All {
		lines = append(lines, "Hosts that are alike share a row; --all shows each one.")
	}
	return lines
}

func headline(s Status) string {
	parts := []string{s.Cluster + ": " + s.Summary()}
	if count(s.Hosts, func(h Host) bool { return h.Phase == host.PhaseHandedOff }) > 0 {
		joined := count(s.Hosts, func(h Host) bool { return h.Timeline.Has(host.NodeJoined) })
		parts = append(parts, fmt.Sprintf("%d joined", joined))
	}
	if blocked := count(s.Hosts, Host.isBlocked); blocked > 0 {
		parts = append(parts, fmt.Sprintf("%d blocked", blocked))
	}
	if stuck := count(s.Hosts, Host.mayBeStuck); stuck > 0 {
		parts = append(parts, fmt.Sprintf("%d may be stuck", stuck))
	}
	isSpare := func(h Host) bool { return h.isLeft() && !slices.Contains(s.Withheld, h.Name) }
	if left := s.Workers + count(s.Hosts, isSpare); left > 0 {
		parts = append(parts, fmt.Sprintf("%d left to the cluster", left))
	}
	if len(s.Withheld) > 0 {
		parts = append(parts, fmt.Sprintf("%d withheld from the cluster", len(s.Withheld)))
	}
	if trouble := s.trouble(); trouble != "" {
		parts = append(parts, trouble)
	}
	return strings.Join(parts, ", ")
}

// nextSteps never breaks a command, which is there to be pasted.
func (t Table) nextSteps(s Status) []string {
	lines := []string{t.paint(bold, "Next:")}
	for _, step := range s.next(t.All) {
		lines = append(lines, t.indented(step.Advice+":")...)
		lines = append(lines, "    "+Indented(step.Command))
	}
	return lines
}

func (t Table) indented(text string) (lines []string) {
	for _, line := range paragraph(text, t.Columns-2) {
		lines = append(lines, strings.TrimRight("  "+line, " "))
	}
	return lines
}

func (t Table) paint(tone color, text string) string {
	if !t.Color || tone == plain {
		return text
	}
	return "\x1b[" + string(tone) + "m" + text + "\x1b[0m"
}
