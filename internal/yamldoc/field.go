// Package yamldoc is a cursor over a YAML document that a person wrote. It reads each value as it was typed,
// never as YAML would guess it, and collects every problem with its path and line.
package yamldoc

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/metalstrap/metalstrap/internal/finding"
)

// The causes that the cursor itself gives.
const (
	// Mistake is an error in a config that has no more particular cause.
	Mistake finding.Cause = "config-mistake"
	// Doubt is a warning about a config that has no more particular cause.
	Doubt finding.Cause = "config-doubtful"
	// MissingValue is a required key that is absent or empty.
	MissingValue finding.Cause = "config-missing-value"
	// InvalidValue is a value that doesn't have the form that its key takes.
	InvalidValue finding.Cause = "config-invalid-value"
	// UnknownKey is a key that is misspelt, or belongs in another place.
	UnknownKey finding.Cause = "config-unknown-key"
	// RepeatedKey is a key that one mapping gives twice.
	RepeatedKey finding.Cause = "config-repeated-key"
)

// report collects the problems of one document.
type report struct {
	problems Problems
	errors   int
	// failed has the paths with an error, so that one mistake isn't reported again by later rules.
	failed map[string]bool
}

// Field is one place in a document. Its methods read it, report what is wrong with it,
// and give the zero value if it is wrong or absent.
type Field struct {
	// Node is nil where the key is absent. Line is then the parent's.
	Node *yaml.Node
	// Path is the way there from the top, such as interfaces[0].mtu.
	Path string
	Line int

	report *report
	cause  finding.Cause
}

// Root returns the top of a document. The caller must have bounded what its aliases expand to.
func Root(node *yaml.Node) Field {
	return Field{Node: node, Line: node.Line, report: &report{failed: map[string]bool{}}}
}

// Problems returns all that were reported anywhere in the field's document, in the order of their lines.
func (f Field) Problems() Problems {
	return slices.SortedStableFunc(slices.Values(f.report.problems), func(a, b Problem) int {
		return cmp.Compare(a.Line, b.Line)
	})
}

// CountErrors says how many errors the field's document has so far.
func (f Field) CountErrors() int { return f.report.errors }

// Because returns the field with a cause for the problem that is reported through it.
func (f Field) Because(cause finding.Cause) Field {
	f.cause = cause
	return f
}

// Errorf reports an error, unless the field already has one.
func (f Field) Errorf(format string, args ...any) {
	if !f.Failed() {
		f.Silence()
		f.AddError(fmt.Sprintf(format, args...))
	}
}

// AddError reports an error that leaves the field readable, so that its other mistakes are still reported.
func (f Field) AddError(message string) {
	f.report.errors++
	f.add(finding.Error, cmp.Or(f.cause, Mistake), message)
}

// Warnf reports a warning.
func (f Field) Warnf(format string, args ...any) {
	f.add(finding.Warning, cmp.Or(f.cause, Doubt), fmt.Sprintf(format, args...))
}

func (f Field) add(severity finding.Severity, cause finding.Cause, message string) {
	problem := Problem{Severity: severity, Cause: cause, Path: f.Path, Line: f.Line, Message: message}
	f.report.problems = append(f.report.problems, problem)
}

// Silence drops later errors about the field, because another error has explained it.
func (f Field) Silence() { f.report.failed[f.Path] = true }

// Failed reports whether the field has an error.
func (f Field) Failed() bool { return f.report.failed[f.Path] }

// IsSet reports whether the field is there, and neither null nor empty text.
func (f Field) IsSet() bool {
	return f.Node != nil && !IsNull(f.Node) && (f.Node.Kind != yaml.ScalarNode || f.Node.Value != "")
}

// Or returns f if it is set, and otherwise the other field.
func (f Field) Or(other Field) Field {
	if f.IsSet() {
		return f
	}
	return other
}

// Require reports a field that isn't set, and says what to give.
func (f Field) Require(what string) Field {
	if !f.IsSet() {
		f.Because(MissingValue).Errorf("missing; give %s", what)
	}
	return f
}

// Shown quotes the value's first word for a message. A wrongly indented
// password may have been folded into the rest, and a URL may hold one.
func (f Field) Shown() string {
	word, cut := f.Text(), ""
	if strings.Contains(word, "@") {
		return "the value"
	}
	if end := strings.IndexFunc(word, unicode.IsSpace); end >= 0 {
		word, cut = word[:end], " ..."
	}
	return strconv.Quote(fmt.Sprintf("%.64s%s", word, cut))
}

// Invalid reports a value that is not what it must be.
func (f Field) Invalid(want string) {
	if strings.ContainsFunc(f.Text(), unicode.IsSpace) {
		want += "; a note after a value must begin with #"
	}
	f.Because(InvalidValue).Errorf("%s is not %s", f.Shown(), want)
}

// List returns the items of a sequence.
func (f Field) List() []Field {
	if !f.IsSet() {
		return nil
	}
	if f.Node.Kind != yaml.SequenceNode {
		f.Because(InvalidValue).Errorf("must be a list; begin each item on its own line with a hyphen and a space")
		return nil
	}
	items := make([]Field, len(f.Node.Content))
	for i, item := range f.Node.Content {
		items[i] = Field{Node: resolve(item), Path: f.Path + "[" + strconv.Itoa(i) + "]", Line: item.Line, report: f.report}
	}
	return items
}
