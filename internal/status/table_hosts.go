package status

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
)

// row is one host in the table, or several that are alike.
type row struct {
	role, phase, reached, waitingFor string
	tone                             color
}

// hosts lays out the rows. Only the last column wraps.
func (t Table) hosts(s Status) (lines []string) {
	const longestName, phaseColumn, narrowestWait = 24, 2, 20
	rows := []row{{waitingFor: "WAITING FOR"}}
	cells := [][]string{{"HOST", "ROLE", "PHASE", "FOR", "REACHED"}}
	for _, alike := range t.group(s.Hosts) {
		name := clip(oneLine(alike[0].Name), longestName)
		if len(alike) > 1 {
			name = fmt.Sprintf("(%d hosts)", len(alike))
		}
		longest := slices.MinFunc(alike, func(a, b Host) int { return a.Since.Compare(b.Since) })
		r := longest.row()
		rows = append(rows, r)
		cells = append(cells, []string{name, r.role, r.phase, age(s.Now.Sub(longest.Since)), r.reached})
	}
	indent := pad(cells)
	for i, r := range rows {
		cells[i][phaseColumn] = t.paint(r.tone, cells[i][phaseColumn])
		lead := strings.Join(cells[i], "")
		for _, part := range wrap(r.waitingFor, max(narrowestWait, t.Columns-indent)) {
			lines = append(lines, strings.TrimRight(lead+part, " "))
			lead = strings.Repeat(" ", indent)
		}
	}
	return lines
}

// group gives the control plane a row for each host, and in a long table joins the workers that are equally far.
func (t Table) group(hosts []Host) (groups [][]Host) {
	type likeness struct {
		phase   host.Phase
		reached string
		stuck   bool
	}
	places := map[likeness]int{}
	for _, h := range hosts {
		if t.All || h.Role != host.Worker {
			groups = append(groups, []Host{h})
			continue
		}
		like := likeness{h.Phase, h.reached(), h.mayBeStuck()}
		if _, seen := places[like]; !seen {
			places[like] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[like]] = append(groups[places[like]], h)
	}
	return groups
}

// surveys says which server each host is, until the agent's inventory shows that it is the right one.
func (t Table) surveys(s Status) (lines []string) {
	for _, h := range s.Hosts {
		if h.Survey != nil && h.Inventory == nil && (t.All || h.Role != host.Worker) {
			lines = append(lines, t.indented(oneLine(h.Name+": "+describe(*h.Survey)))...)
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return slices.Insert(lines, 0, "The servers, as their BMCs report them:")
}

func describe(survey bmc.Survey) string {
	facts := []string{survey.System.String()}
	switch {
	case survey.PoweredOn:
		facts = append(facts, "found on")
	case !survey.PowerUnknown:
		facts = append(facts, "found off")
	}
	if survey.Health != "" {
		facts = append(facts, "health "+survey.Health)
	}
	if len(survey.NICs) > 0 {
		facts = append(facts, english.Plural(len(survey.NICs), "NIC", "NICs"))
	}
	if len(survey.Drives) > 0 {
		facts = append(facts, english.Plural(len(survey.Drives), "drive", ""))
	}
	return strings.Join(facts, ", ")
}

func (h Host) row() row {
	var remarks []string
	if h.BootProgress != "" {
		remarks = append(remarks, "firmware: "+h.BootProgress)
	}
	if h.Attempt > 1 && !h.isInstalled() {
		remarks = append(remarks, h.attempt())
	}
	waitingFor := h.WaitingFor
	if len(remarks) > 0 {
		waitingFor += " (" + strings.Join(remarks, "; ") + ")"
	}
	return row{oneLine(string(h.Role)), oneLine(string(h.Phase)), h.reached(), oneLine(waitingFor), h.tone()}
}

func (h Host) attempt() string { return fmt.Sprintf("attempt %d of %d", h.Attempt, h.Attempts) }

func (h Host) reached() string {
	if len(h.Timeline) == 0 {
		return "-"
	}
	return oneLine(string(h.Timeline[len(h.Timeline)-1].Milestone))
}

func (h Host) tone() color {
	switch {
	case h.isBlocked():
		return red
	case h.mayBeStuck(), h.isLeft():
		return yellow
	case h.isInstalled():
		return green
	default:
		return plain
	}
}
