package status

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

// age is short enough for a column.
func age(d time.Duration) string {
	switch seconds := max(0, int(d.Seconds())); {
	case seconds < 60:
		return fmt.Sprintf("%ds", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	default:
		return fmt.Sprintf("%dh%02dm", seconds/3600, seconds/60%60)
	}
}

// ageOf follows the name of a wait that began at start, if that is known.
func (s Status) ageOf(start time.Time) string {
	if start.IsZero() {
		return ""
	}
	return " (" + age(s.Now.Sub(start)) + ")"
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

// clip ends text with "..." where it is wider than columns.
func clip(text string, columns int) string {
	if runes := []rune(text); len(runes) > columns {
		return string(runes[:columns-3]) + "..."
	}
	return text
}

// wrap breaks a line between words. A word that is too long stays whole, as it may be a URL to copy.
func wrap(line string, columns int) []string {
	lines := []string{""}
	for word := range strings.FieldsSeq(line) {
		switch last := &lines[len(lines)-1]; {
		case *last == "":
			*last = word
		case utf8.RuneCountInString(*last+word) < columns:
			*last += " " + word
		default:
			lines = append(lines, word)
		}
	}
	return lines
}

// paragraph wraps a message's prose. Its indented lines, which are tables or text to paste, keep their shape.
func paragraph(text string, columns int) (lines []string) {
	for line := range strings.SplitSeq(strings.TrimSpace(Printable(text)), "\n") {
		if strings.HasPrefix(line, " ") {
			lines = append(lines, line)
		} else {
			lines = append(lines, wrap(line, columns)...)
		}
	}
	return lines
}
