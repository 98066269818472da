package installconfig

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

var syntaxPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// readDocument returns the file's one YAML document, or why there is none.
func readDocument(text []byte) (*yaml.Node, *Problem) {
	if problem := checkSize(text); problem != nil {
		return nil, problem
	}
	documents, err := decode(text)
	switch {
	case err != nil && strings.Contains(err.Error(), "exceeded max depth"):
		return nil, tooDeep(1)
	case err != nil:
		return nil, refusal(syntaxLine(text, err), "not valid YAML: "+syntaxAdvice(err))
	case len(documents) == 0:
		return nil, refusal(1, "the file is empty; it should be the install-config.yaml that openshift-install was given")
	case len(documents) > 1:
		return nil, refusal(documents[1].Line, "a second YAML document begins here, and only one can be the config; remove the other, or the --- between them")
	case documents[0].Kind != yaml.MappingNode:
		return nil, refusal(documents[0].Line, "this is not an install-config.yaml, which has keys such as apiVersion and platform")
	}
	return documents[0], checkExpansion(documents[0])
}

func refusal(line int, message string) *Problem {
	return &Problem{Severity: Error, Line: line, Message: message}
}

// decode returns the first two documents that hold anything.
func decode(text []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); len(documents) < 2; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if len(document.Content) > 0 && !isNull(document.Content[0]) {
			documents = append(documents, document.Content[0])
		}
	}
	return documents, nil
}

// syntaxLine finds the shortest start of the file that fails in the same way.
// The parser's own number is where the enclosing block begins, or is missing.
func syntaxLine(text []byte, failure error) int {
	var ends []int
	end := 0
	for line := range bytes.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	return 1 + sort.Search(len(ends)-1, func(i int) bool {
		_, err := decode(text[:ends[i]])
		return err != nil && err.Error() == failure.Error()
	})
}

// syntaxAdvice adds the usual fix. Of the parser's messages only the one about anchors quotes the file.
func syntaxAdvice(err error) string {
	cause := syntaxPrefix.ReplaceAllString(err.Error(), "")
	switch {
	case strings.Contains(cause, "unknown anchor"):
		return "a value begins with * but names no anchor above it; define the anchor, or put the value in single quotes"
	case strings.Contains(cause, "UTF-"), strings.Contains(cause, "Unicode"), strings.Contains(cause, "control characters"):
		return cause + "; save the file as plain UTF-8 text"
	case strings.Contains(cause, "end of stream"):
		return "a quote is never closed"
	case strings.Contains(cause, "escape"), strings.Contains(cause, "hexdecimal"):
		return cause + "; put a value that holds a backslash in single quotes"
	default:
		return cause + "; indent with spaces, not tabs, put a space after each key's colon, and put a value that holds punctuation in single quotes"
	}
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// pairs returns a mapping's keys and values, alternating, with merge keys applied.
// A key that the mapping itself repeats is returned twice.
func pairs(mapping *yaml.Node) []*yaml.Node {
	var all, sources []*yaml.Node
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		if merged := mergeSources(key, resolve(value)); merged != nil {
			sources = append(sources, merged...)
		} else {
			all = append(all, resolve(key), value)
		}
	}
	if sources == nil {
		return all
	}
	taken := map[string]bool{}
	take := func(pairs []*yaml.Node) {
		for i := 0; i < len(pairs); i += 2 {
			taken[strings.ToLower(pairs[i].Value)] = true
		}
	}
	take(all)
	for _, source := range sources {
		start, inherited := len(all), pairs(resolve(source))
		for i := 0; i < len(inherited); i += 2 {
			if !taken[strings.ToLower(inherited[i].Value)] {
				all = append(all, inherited[i], inherited[i+1])
			}
		}
		take(all[start:])
	}
	return all
}

// mergeSources returns the mappings that a << key names, or nil if it is not a sound merge.
func mergeSources(key, value *yaml.Node) []*yaml.Node {
	if key.Tag != "!!merge" {
		return nil
	}
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	for _, source := range sources {
		if resolve(source).Kind != yaml.MappingNode {
			return nil
		}
	}
	return sources
}
