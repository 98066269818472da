package configedit

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// lineBreaks are those that the parser counts.
var lineBreaks = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)

// source is a file's text, and the changes to make in it. Lines count from 1, as the parser's do.
type source struct {
	text string
	// starts and ends are the offsets of each line, without its line break.
	starts, ends []int
	// lineBreak is the kind that the file uses.
	lineBreak string
	splices   []splice
}

type splice struct {
	start, end int
	text       string
}

func newSource(text string) source {
	// The parser doesn't count a byte-order mark as a column.
	first := len(text) - len(strings.TrimPrefix(text, "\ufeff"))
	s := source{text: text, starts: []int{first}, lineBreak: "\n"}
	for _, found := range lineBreaks.FindAllStringIndex(text, -1) {
		s.ends = append(s.ends, found[0])
		s.starts = append(s.starts, found[1])
	}
	s.ends = append(s.ends, len(text))
	if used := lineBreaks.FindString(text); strings.HasPrefix(used, "\r") {
		s.lineBreak = used
	}
	return s
}

func (s *source) lineCount() int { return len(s.starts) }

func (s *source) line(number int) string { return s.text[s.starts[number-1]:s.ends[number-1]] }

func (s *source) indent(number int) int {
	line := s.line(number)
	return len(line) - len(strings.TrimLeft(line, " "))
}

func (s *source) lineAt(offset int) int {
	i, _ := slices.BinarySearch(s.ends, offset)
	return i + 1
}

// offset returns where a node begins. The parser's columns count characters, not bytes.
func (s *source) offset(node *yaml.Node) int {
	offset := s.starts[node.Line-1]
	for range indentOf(node) {
		_, size := utf8.DecodeRuneInString(s.text[offset:])
		offset += size
	}
	return offset
}

// flowToken matches the next token of YAML's flow style, after any white space and comments. In order, it is
// an anchor or a tag (the first group), quoted text of either kind, punctuation, or plain text.
var flowToken = regexp.MustCompile(`^(?:\s|#[^\r\n]*)*(?:([&!][^\s\[\]{},]*)` +
	`|"(?:[^"\\]|\\(?s:.))*"|'(?:[^']|'')*'` +
	`|[\[\]{},:]` +
	`|[^\s\[\]{},:](?:[^\s\[\]{},:]|:+[^\s\[\]{},:]|[ \t]+[^\s\[\]{},:#])*)`)

// scan reads the scalar, or the collection in flow style, that begins at start. It returns where its last token
// but one ends, and where its last does. The parser tells only where a node begins.
func (s *source) scan(start int) (beforeLast, end int) {
	depth := 0
	end = start
	for end < len(s.text) {
		token := flowToken.FindStringSubmatch(s.text[end:])
		if token == nil {
			break
		}
		beforeLast, end = end, end+len(token[0])
		switch s.text[end-1] {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
		if depth == 0 && token[1] == "" {
			break
		}
	}
	return beforeLast, end
}

func (s *source) splice(start, end int, text string) {
	s.splices = append(s.splices, splice{start, end, text})
}

// insertBelow puts the line break first, so that it also works on a last line that has none.
func (s *source) insertBelow(number int, lines []string) {
	if len(lines) > 0 {
		s.splice(s.ends[number-1], s.ends[number-1], s.lineBreak+strings.Join(lines, s.lineBreak))
	}
}

func (s *source) insertAbove(number int, lines []string) {
	s.splice(s.starts[number-1], s.starts[number-1], strings.Join(lines, s.lineBreak)+s.lineBreak)
}

// edited returns the text with its changes. Those at one position keep the order in which they were made.
func (s *source) edited() string {
	slices.SortStableFunc(s.splices, func(a, b splice) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	copied := 0
	for _, change := range s.splices {
		out.WriteString(s.text[copied:max(copied, change.start)])
		out.WriteString(change.text)
		copied = max(copied, change.end)
	}
	out.WriteString(s.text[copied:])
	return out.String()
}
