package configedit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// document is a config that is being edited.
type document struct {
	source
	layout
	// root is nil for a file that has only comments, or nothing.
	root *yaml.Node
	// meaning is the config's data, with aliases written out. Each edit also changes it, to what is meant.
	meaning map[string]any
	// nextLine has, for each node, the line of the first node that comes after all of it.
	nextLine map[*yaml.Node]int
}

// lineInError is all that we repeat of the parser's message, whose other words may quote a password.
var lineInError = regexp.MustCompile(`line \d+`)

func parse(text []byte) (*document, error) {
	if !utf8.Valid(text) {
		return nil, errors.New("the config is not UTF-8 text; save it as UTF-8")
	}
	d := &document{source: newSource(string(text)), nextLine: map[*yaml.Node]int{}}
	var err error
	if d.root, err = onlyDocument(text); d.root == nil && err == nil {
		return d, nil
	}
	if err == nil {
		err = d.root.Decode(&d.meaning)
	}
	if err != nil {
		place := cmp.Or(lineInError.FindString(err.Error()), "its start")
		return nil, fmt.Errorf("the config is not one valid YAML mapping, near %s; 'metalstrap validate' says more", place)
	}
	if err := checkPlatform(d.root); err != nil {
		return nil, err
	}
	d.noteNextLines(d.root, d.lineCount()+1)
	d.layout = d.findLayout()
	return d, nil
}

func onlyDocument(text []byte) (*yaml.Node, error) {
	var root *yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var next yaml.Node
		err := decoder.Decode(&next)
		switch {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, err
		case next.Content[0].Tag == "!!null":
		case root != nil:
			return nil, fmt.Errorf("a second document begins on line %d", next.Line)
		default:
			root = next.Content[0]
		}
	}
}

// checkPlatform refuses to make a config for two platforms, which the installer would refuse.
func checkPlatform(root *yaml.Node) error {
	_, platform := find(root, "platform")
	if platform == nil || platform.Kind != yaml.MappingNode || len(platform.Content) == 0 {
		return nil
	}
	if key, _ := find(platform, "baremetal"); key != nil {
		return nil
	}
	other := platform.Content[0]
	return fmt.Errorf("line %d: the config is for the platform %q; remove that, or change it to baremetal",
		other.Line, other.Value)
}

// find returns a key that the mapping itself has, in any letter case as for the installer, and its value.
func find(parent *yaml.Node, name string) (key, value *yaml.Node) {
	for pair := range slices.Chunk(parent.Content, 2) {
		if strings.EqualFold(pair[0].Value, name) {
			return pair[0], pair[1]
		}
	}
	return nil, nil
}

func (d *document) noteNextLines(node *yaml.Node, next int) {
	d.nextLine[node] = next
	for _, child := range slices.Backward(node.Content) {
		d.noteNextLines(child, next)
		next = child.Line
	}
}

// findLayout learns from the first nested mapping and the first list.
func (d *document) findLayout() layout {
	var steps, dashSteps []int
	var visit func(parent *yaml.Node)
	visit = func(parent *yaml.Node) {
		for pair := range slices.Chunk(parent.Content, 2) {
			key, value := pair[0], pair[1]
			switch {
			case isFlow(value):
			case value.Kind == yaml.MappingNode:
				steps = append(steps, value.Content[0].Column-key.Column)
				visit(value)
			case value.Kind == yaml.SequenceNode:
				dashSteps = append(dashSteps, d.dashIndent(value)-indentOf(key))
			}
		}
	}
	visit(d.root)
	return layout{
		step:     max(1, append(steps, 2)[0]),
		dashStep: max(0, append(dashSteps, 0)[0]),
		json:     len(d.root.Content) > 0 && d.root.Content[0].Style == yaml.DoubleQuotedStyle,
	}
}

// result returns the edited text, but only if it means the old config and the additions, and nothing else.
func (d *document) result() ([]byte, error) {
	// A block of text that we put at the end of the file needs its last line break.
	if len(d.splices) > 0 && d.line(d.lineCount()) != "" && !isFlow(d.root) && !d.endsWithOpenText(d.root) {
		d.splice(len(d.text), len(d.text), d.lineBreak)
	}
	text := []byte(d.edited())
	if edited, err := parse(text); err != nil || !reflect.DeepEqual(edited.meaning, d.meaning) {
		return nil, errors.New("the addition would change other values too, as happens when an alias (*name) " +
			"repeats the place where it goes; write that alias out, or add the values yourself")
	}
	return text, nil
}

func isFlow(node *yaml.Node) bool { return node.Style&yaml.FlowStyle != 0 }

func isBlockText(node *yaml.Node) bool { return node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 }

func indentOf(node *yaml.Node) int { return node.Column - 1 }

func lastChild(node *yaml.Node) *yaml.Node { return node.Content[len(node.Content)-1] }
