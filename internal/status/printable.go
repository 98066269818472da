package status

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Printable spells out every character that a terminal would obey instead of show, but for
// newlines and tabs. The spelling is JSON's, so JSON keeps its meaning.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if r == '\n' || r == '\t' || !unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// oneLine makes text fit for a table's cell.
func oneLine(text string) string { return strings.Join(strings.Fields(Printable(text)), " ") }

// Indented is Printable for one entry of a log: no later line of it can pass for an entry.
func Indented(text string) string {
	return strings.ReplaceAll(strings.TrimRight(Printable(text), "\n"), "\n", "\n    ")
}
