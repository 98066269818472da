package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
)

// fewNotes is how many hosts' notes of one kind a long table gives in full.
const fewNotes = 3

// noteKind is one thing that the table may have to say about a host.
type noteKind struct {
	// title follows a host's name, and titleOfMany a number of hosts.
	title, titleOfMany string
	tone               color
	// text is empty where the kind doesn't apply.
	text func(Host) string
	// hasCause means that the host's cause code is about this text.
	hasCause bool
}

// notes puts the gravest last, where a terminal still shows it.
func (t Table) notes(s Status) (sections [][]string) {
	sections = t.warnings(s.Warnings)
	for _, kind := range []noteKind{
		{"has warnings", "have warnings", yellow, Host.warnings, false},
		{"failed in its last attempt", "failed in their last attempt", plain, Host.lastFailure, false},
		{"was given up", "were given up", yellow, Host.whyLeft, true},
		{"may be stuck", "may be stuck", yellow, s.whyStuck, true},
		{"is blocked", "are blocked", red, Host.whyBlocked, true},
	} {
		sections = append(sections, t.notesOfKind(kind, s.Hosts)...)
	}
	if text := cmp.Or(s.Error, s.Diagnosis); text != "" {
		tone, trouble := yellow, s.trouble()
		if s.Error != "" {
			tone = red
		}
		sections = append(sections, t.note(strings.ToUpper(trouble[:1])+trouble[1:], s.Cause, tone, text))
	}
	return sections
}

// notesOfKind only names the workers past the first few, since one fault of the site can hit hundreds.
func (t Table) notesOfKind(kind noteKind, hosts []Host) (sections [][]string) {
	var others []string
	for _, h := range hosts {
		switch text := kind.text(h); {
		case text == "":
		case t.All || h.Role != host.Worker || len(sections) < fewNotes:
			var cause finding.Cause
			if kind.hasCause {
				cause = h.Cause
			}
			sections = append(sections, t.note(h.Name+" "+kind.title, cause, kind.tone, text))
		default:
			others = append(others, h.Name)
		}
	}
	return append(sections, t.noteOfOthers(others, kind.titleOfMany, kind.tone))
}

// warnings gives those that aren't about a host in the table.
func (t Table) warnings(warnings []finding.Finding) (sections [][]string) {
	var others []string
	for _, found := range warnings {
		if t.All || found.Host == "" || len(sections) < fewNotes {
			title := cmp.Or(found.Host, "The hand-off") + " has a warning"
			sections = append(sections, t.note(title, found.Cause, yellow, found.Message))
		} else {
			others = append(others, found.Host)
		}
	}
	return append(sections, t.noteOfOthers(others, "have warnings", yellow))
}

// noteOfOthers is empty if there are no names.
func (t Table) noteOfOthers(names []string, title string, tone color) []string {
	if len(names) == 0 {
		return nil
	}
	list := clip(oneLine(strings.Join(names, ", ")), 2*t.Columns)
	return t.note(fmt.Sprintf("%d more %s", len(names), title), "", tone, list)
}

// note follows the title with the cause code, if there is one, under which the manual has its entry.
func (t Table) note(title string, cause finding.Cause, tone color, text string) []string {
	return slices.Insert(t.indented(text), 0, t.paint(tone, oneLine(title+": "+string(cause))))
}

func (h Host) warnings() string {
	var messages []string
	for _, found := range h.Findings {
		if found.Severity == finding.Warning {
			messages = append(messages, "- "+found.Message)
		}
	}
	return strings.Join(messages, "\n")
}

func (h Host) lastFailure() string {
	if !h.isBeingTried() {
		return ""
	}
	return h.LastFailure
}

func (h Host) whyLeft() string {
	if !h.isLeft() {
		return ""
	}
	return h.Error
}

func (s Status) whyStuck(h Host) string {
	switch {
	case !h.mayBeStuck():
		return ""
	case h.NextTry.IsZero() || s.Ended:
		return h.Diagnosis
	default:
		return h.Diagnosis + "\nmetalstrap tries again by itself in " + age(h.NextTry.Sub(s.Now)) + "."
	}
}

// whyBlocked gives each hint a line of its own, so that a long model name can't push it off the screen.
func (h Host) whyBlocked() string {
	if !h.isBlocked() {
		return ""
	}
	if len(h.DiskChoices) == 0 {
		return h.Error
	}
	problem, _, _ := strings.Cut(h.Error, "\n")
	var disks [][]string
	for _, choice := range h.DiskChoices {
		disks = append(disks, diskCells(choice.Disk))
	}
	pad(disks)
	lines := []string{problem}
	for i, choice := range h.DiskChoices {
		lines = append(lines, "  "+strings.Join(disks[i], ""), "    "+choice.Hint)
	}
	return strings.Join(lines, "\n")
}

func diskCells(disk host.Disk) []string {
	holds := ""
	if len(disk.Holds) > 0 {
		holds = "holds " + strings.Join(disk.Holds, ", ")
	}
	size := humanize.IBytes(uint64(disk.SizeBytes))
	return []string{oneLine(disk.Name), size, disk.Kind(), oneLine(disk.Model), oneLine(holds)}
}
