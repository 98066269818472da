package configedit

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A value to write is a string, a bool, an int, or one of these types.
type (
	// mapping is merged, key by key, into a mapping that exists.
	mapping []entry
	// whole is a mapping that is written only where there is none. Hints added to the user's own could
	// make them match no disk.
	whole struct{ mapping }
	// moreLines is text to append to the text that exists.
	moreLines string
	// comment is the value of an entry that has no key.
	comment string
	// hostList is the hosts to append, and those to fill in.
	hostList struct{ add, fill []namedHost }
)

type entry struct {
	key   string
	value any
}

type namedHost struct {
	name string
	mapping
}

// pruned leaves out the entries that have nothing to say.
func (m mapping) pruned() mapping {
	var kept mapping
	for _, e := range m {
		var empty bool
		switch value := e.value.(type) {
		case mapping:
			inner := value.pruned()
			e.value, empty = inner, len(inner) == 0
		case whole:
			empty = len(value.mapping) == 0
		case hostList:
			empty = len(value.add) == 0 && len(value.fill) == 0
		default:
			empty = value == "" || value == moreLines("") || value == false || value == 0
		}
		if !empty {
			kept = append(kept, e)
		}
	}
	return kept
}

func (m mapping) withoutComments() mapping {
	return slices.DeleteFunc(slices.Clone(m), func(e entry) bool { return e.key == "" })
}

// meaningOf returns what a parser should make of a value once it is written.
func meaningOf(value any) any {
	switch value := value.(type) {
	case mapping:
		meaning := map[string]any{}
		for _, e := range value.withoutComments() {
			meaning[e.key] = meaningOf(e.value)
		}
		return meaning
	case whole:
		return meaningOf(value.mapping)
	case moreLines:
		return string(value)
	case hostList:
		var meaning []any
		for _, h := range value.add {
			meaning = append(meaning, meaningOf(h.mapping))
		}
		return meaning
	}
	return value
}

// layout is how a file is written. What we add follows it.
type layout struct {
	// step is the indentation of a mapping's keys below their parent's, and dashStep that of a list's hyphens.
	step, dashStep int
	// json is set for a file whose keys are in double quotes, which may have to stay JSON.
	json bool
}

// block returns what follows a key on its own line, and the lines below it.
func (l layout) block(value any, keyIndent int) (inline string, lines []string) {
	switch value := value.(type) {
	case mapping:
		return "", l.blockEntries(value, keyIndent+l.step)
	case whole:
		return l.block(value.mapping, keyIndent)
	case moreLines:
		return "|", indented(string(value), keyIndent+l.step)
	case hostList:
		dash := keyIndent + l.dashStep
		return "", l.blockItems(value.add, dash, dash+len("- "))
	case string:
		return blockString(value), nil
	}
	return fmt.Sprint(value), nil
}

func (l layout) blockEntries(m mapping, indent int) []string {
	var lines []string
	for _, e := range m {
		if text, isComment := e.value.(comment); isComment {
			lines = append(lines, spaces(indent)+"# "+strings.Map(printableOrSpace, string(text)))
			continue
		}
		inline, below := l.block(e.value, indent)
		lines = append(lines, spaces(indent)+strings.TrimSpace(e.key+": "+inline))
		lines = append(lines, below...)
	}
	return lines
}

func (l layout) blockItems(hosts []namedHost, dashIndent, keyIndent int) []string {
	var lines []string
	for _, h := range hosts {
		item := l.blockEntries(h.mapping, keyIndent)
		item[0] = spaces(dashIndent) + "-" + item[0][dashIndent+1:]
		lines = append(lines, item...)
	}
	return lines
}

// flow writes a value on one line, in braces and brackets. Comments have no place there.
func (l layout) flow(value any) string {
	switch value := value.(type) {
	case mapping:
		return "{" + strings.Join(l.flowEntries(value), ", ") + "}"
	case whole:
		return l.flow(value.mapping)
	case hostList:
		return "[" + strings.Join(l.flowItems(value.add), ", ") + "]"
	case string, moreLines:
		return fmt.Sprintf("%q", value)
	}
	return fmt.Sprint(value)
}

func (l layout) flowEntries(m mapping) []string {
	var entries []string
	for _, e := range m.withoutComments() {
		if l.json {
			e.key = strconv.Quote(e.key)
		}
		entries = append(entries, e.key+": "+l.flow(e.value))
	}
	return entries
}

func (l layout) flowItems(hosts []namedHost) []string {
	var items []string
	for _, h := range hosts {
		items = append(items, l.flow(h.mapping))
	}
	return items
}

var (
	plainText = regexp.MustCompile(`^[A-Za-z]([\w+./:-]*\w)?$`)
	// The installer reads YAML 1.1, in which these words aren't text.
	keyword = regexp.MustCompile(`^(?i)(y|n|yes|no|on|off|true|false|null)$`)
)

// blockString quotes all that any YAML parser might read as something else, such as a MAC made only of digits.
func blockString(text string) string {
	switch {
	case plainText.MatchString(text) && !keyword.MatchString(text):
		return text
	case strings.Map(printableOrSpace, text) == text:
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text)
}

// printableOrSpace removes, among others, the five characters that end a line in YAML.
func printableOrSpace(r rune) rune {
	if strconv.IsPrint(r) {
		return r
	}
	return ' '
}

func indented(text string, indent int) []string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, spaces(indent)+strings.TrimSuffix(line, "\n"))
	}
	return lines
}

func spaces(count int) string { return strings.Repeat(" ", count) }
