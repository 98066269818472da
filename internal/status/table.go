package status

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/metalstrap/metalstrap/internal/host"
)

// TableColumns is the widest that a table gets.
const TableColumns = 100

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
}

// Render gives the summary, a row for each host, and then what is wrong.
func (t Table) Render(s Status) string {
	sections := [][]string{t.summary(s), t.hosts(s)}
	note := func(title string, tone color, text string) {
		if text != "" {
			sections = append(sections, t.note(title, tone, text))
		}
	}
	note("The install has stopped", red, s.Error)
	note("The install may be stuck", yellow, s.Diagnosis)
	for _, h := range s.Hosts {
		note(h.Name+" is blocked", red, h.Error)
		note(h.Name+" may be stuck", yellow, h.Diagnosis)
	}
	var blocks []string
	for _, lines := range sections {
		blocks = append(blocks, strings.Join(lines, "\n")+"\n")
	}
	return strings.Join(blocks, "\n")
}

func (t Table) summary(s Status) []string {
	headline := s.Cluster + ": " + s.Summary()
	if blocked := s.count(host.PhaseBlocked); blocked > 0 {
		headline += fmt.Sprintf(", %d blocked", blocked)
	}
	if s.Workers > 0 {
		headline += fmt.Sprintf(", %d left to the cluster", s.Workers)
	}
	var lines []string
	for _, line := range wrap(oneLine(headline), t.Columns) {
		lines = append(lines, t.paint(bold, line))
	}
	if s.WaitingFor != "" {
		lines = append(lines, wrap("Waiting for "+oneLine(s.WaitingFor), t.Columns)...)
	}
	for _, image := range s.Images {
		if image.Bytes < image.TotalBytes {
			lines = append(lines, fmt.Sprintf("Fetching %s: %d%% of %s", oneLine(image.Name), 100*image.Bytes/image.TotalBytes, size(image.TotalBytes)))
		}
	}
	return lines
}

func (t Table) hosts(s Status) (lines []string) {
	const longestName, phaseColumn, narrowestWait = 24, 2, 20
	rows, waits, tones := [][]string{{"HOST", "ROLE", "PHASE", "FOR", "REACHED"}}, []string{"WAITING FOR"}, []color{plain}
	for _, h := range s.Hosts {
		rows = append(rows, []string{clip(oneLine(h.Name), longestName), oneLine(string(h.Role)), oneLine(string(h.Phase)), age(s.Now.Sub(h.Since)), h.reached()})
		waits, tones = append(waits, oneLine(h.WaitingFor)), append(tones, h.tone())
	}
	indent := pad(rows)
	for i, cells := range rows {
		cells[phaseColumn] = t.paint(tones[i], cells[phaseColumn])
		lead := strings.Join(cells, "")
		for _, part := range wrap(waits[i], max(narrowestWait, t.Columns-indent)) {
			lines, lead = append(lines, strings.TrimRight(lead+part, " ")), strings.Repeat(" ", indent)
		}
	}
	return lines
}

// pad makes each column's cells as wide as its widest and a gap, and returns a row's width.
func pad(rows [][]string) (total int) {
	for column := range rows[0] {
		width := 0
		for _, cells := range rows {
			width = max(width, utf8.RuneCountInString(cells[column])+2)
		}
		for _, cells := range rows {
			cells[column] = fmt.Sprintf("%-*s", width, cells[column])
		}
		total += width
	}
	return total
}

func (t Table) note(title string, tone color, text string) []string {
	lines := []string{t.paint(tone, oneLine(title)+":")}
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

func (h Host) reached() string {
	if len(h.Timeline) == 0 {
		return "-"
	}
	return oneLine(string(h.Timeline[len(h.Timeline)-1].Milestone))
}

func (h Host) tone() color {
	switch {
	case h.Phase == host.PhaseBlocked:
		return red
	case h.Diagnosis != "":
		return yellow
	case h.Phase == host.PhaseDeployed, h.Phase == host.PhaseHandedOff:
		return green
	default:
		return plain
	}
}
