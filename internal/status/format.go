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

func size(bytes int64) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%d KiB", (bytes+1023)>>10)
	}
	return fmt.Sprintf("%d MiB", bytes>>20)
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

// paragraph wraps a message's prose. Its tables and its lines to paste keep their shape.
func paragraph(text string, columns int) (lines []string) {
	for line := range strings.SplitSeq(strings.TrimSpace(Printable(text)), "\n") {
		if strings.HasPrefix(line, " ") || strings.Contains(line, "  ") {
			lines = append(lines, line)
		} else {
			lines = append(lines, wrap(line, columns)...)
		}
	}
	return lines
}
