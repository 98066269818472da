package installconfig

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/yamldoc"
)

// Unreadable is a config that is not one YAML document within the limits.
const Unreadable finding.Cause = "config-unreadable"

var (
	syntaxPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)
	oddSpace     = regexp.MustCompile(`^[ -]*([\w-]+: *)?[\x{a0}\x{2007}\x{202f}\x{3000}]`)
)

// readDocument returns the file's one YAML document, or why there is none.
func readDocument(text []byte) (*yaml.Node, *Problem) {
	if problem := checkSize(text); problem != nil {
		return nil, problem
	}
	if problem := checkPasted(text); problem != nil {
		return nil, problem
	}
	input := smallReads{bytes.NewReader(text)}
	documents, err := decode(input)
	switch {
	case err != nil && strings.Contains(err.Error(), "exceeded max depth"):
		return nil, tooDeep(1)
	case err != nil:
		return nil, refusal(syntaxLine(text, len(text)-input.Len(), err), "not valid YAML: "+syntaxAdvice(err))
	case len(documents) == 0:
		return nil, refusal(1, "the file is empty; it should be the install-config.yaml that openshift-install was given")
	case len(documents) > 1:
		return nil, refusal(documents[1].Line,
			"a second YAML document begins here, and only one can be the config; remove the other, or the --- between them")
	case documents[0].Kind != yaml.MappingNode:
		return nil, refusal(documents[0].Line,
			"this is not an install-config.yaml, which has keys such as apiVersion and platform")
	}
	return documents[0], checkExpansion(documents[0])
}

// checkPasted finds what comes with text copied from a web page. To YAML a no-break space
// is a letter, so a line indented with them would silently leave its host.
func checkPasted(text []byte) *Problem {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if bytes.HasPrefix(bytes.TrimPrefix(line, []byte("\ufeff")), []byte("```")) {
			return refusal(number, "a Markdown code fence was pasted with the config; remove the lines that begin with ```")
		}
		if bytes.ContainsAny(line, "\u00a0\u2007\u202f\u3000") && oddSpace.Match(line) {
			return refusal(number, "a no-break or wide space stands where YAML needs a plain one; "+
				"replace them all with plain spaces")
		}
	}
	return nil
}

func refusal(line int, message string) *Problem {
	return &Problem{Severity: Error, Cause: Unreadable, Line: line, Message: message}
}

// smallReads keeps the parser from reading far past a mistake.
type smallReads struct{ *bytes.Reader }

func (r smallReads) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 32)]) }

// decode returns the first two documents that hold anything.
func decode(input smallReads) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(input); len(documents) < 2; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if len(document.Content) > 0 && !yamldoc.IsNull(document.Content[0]) {
			documents = append(documents, document.Content[0])
		}
	}
	return documents, nil
}

// syntaxLine finds the shortest start of the file that fails in the same way, going back from
// where the parser stopped. Its own number is where the enclosing block begins, or is missing.
func syntaxLine(text []byte, stopped int, failure error) int {
	ends := []int{0}
	for line := range bytes.Lines(text[:stopped]) {
		ends = append(ends, ends[len(ends)-1]+len(line))
	}
	fails := func(lines int) bool {
		_, err := decode(smallReads{bytes.NewReader(text[:ends[lines]])})
		return err != nil && err.Error() == failure.Error()
	}
	bad, step := len(ends)-1, 1
	for ; bad > step && fails(bad-step); step *= 2 {
		bad -= step
	}
	first := max(1, bad-step+1)
	return first + sort.Search(bad-first, func(i int) bool { return fails(first + i) })
}

// syntaxAdvice adds the usual fix. Of the parser's messages only the one about anchors quotes the file.
func syntaxAdvice(err error) string {
	cause := syntaxPrefix.ReplaceAllString(err.Error(), "")
	switch {
	case strings.Contains(cause, "unknown anchor"):
		return "a value begins with * but names no anchor above it; define the anchor, or put the value in single quotes"
	case strings.Contains(cause, "UTF-"), strings.Contains(cause, "Unicode"),
		strings.Contains(cause, "control characters"):
		return cause + "; save the file as plain UTF-8 text"
	case strings.Contains(cause, "end of stream"):
		return "a quote is never closed"
	case strings.Contains(cause, "escape"), strings.Contains(cause, "hexdecimal"):
		return cause + "; put a value that holds a backslash in single quotes"
	case strings.Contains(cause, "cannot start any token"), strings.Contains(cause, "tab character"):
		return "the line is indented with tabs, or a value begins with @, % or `; " +
			"indent with spaces, and put such a value in single quotes"
	default:
		return cause + "; check the indentation, put a space after each key's colon, " +
			"and put a value that holds punctuation in single quotes"
	}
}
