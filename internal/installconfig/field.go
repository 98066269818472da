package installconfig

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// report collects the problems of one file.
type report struct {
	problems Problems
	// failed has the paths with an error, so that one mistake isn't reported again by later rules.
	failed map[string]bool
}

// field is one place in the document. Its methods read it, and report what is wrong with it.
type field struct {
	report *report
	// node is nil where the key is absent; line is then the parent's.
	node *yaml.Node
	path string
	line int
}

func (f field) errorf(format string, args ...any) {
	if !f.failed() {
		f.report.failed[f.path] = true
		f.add(Error, fmt.Sprintf(format, args...))
	}
}

func (f field) warnf(format string, args ...any) { f.add(Warning, fmt.Sprintf(format, args...)) }

func (f field) add(severity Severity, message string) {
	f.report.problems = append(f.report.problems, Problem{severity, f.path, f.line, message})
}

func (f field) failed() bool { return f.report.failed[f.path] }

func (f field) isSet() bool {
	return f.node != nil && !isNull(f.node) && (f.node.Kind != yaml.ScalarNode || f.node.Value != "")
}

// or returns f if it is set, and otherwise the field whose default stands in for it.
func (f field) or(other field) field {
	if f.isSet() {
		return f
	}
	return other
}

// require reports a field that isn't set, and says what to give.
func (f field) require(what string) field {
	if !f.isSet() {
		f.errorf("missing; give %s", what)
	}
	return f
}

// verbatim is the scalar as typed: YAML's numbers and dates don't exist here.
func (f field) verbatim() string {
	switch {
	case !f.isSet():
	case f.node.Kind != yaml.ScalarNode:
		f.errorf("must be one value, not a list or a mapping; if it begins with [ or {, put it in single quotes")
	case f.node.Style&yaml.TaggedStyle != 0 && f.node.Tag != "!!str" && f.node.Tag != "!!int" && f.node.Tag != "!!bool":
		f.errorf("begins with !, which YAML takes for a tag; put the value in single quotes")
	default:
		return f.node.Value
	}
	return ""
}

func (f field) text() string { return strings.TrimSpace(f.verbatim()) }

// shown quotes the value's first word for a message. A wrongly indented
// password may have been folded into the rest, and a URL may hold one.
func (f field) shown() string {
	word, cut := f.text(), ""
	if strings.Contains(word, "@") {
		return "the value"
	}
	if end := strings.IndexFunc(word, unicode.IsSpace); end >= 0 {
		word, cut = word[:end], " ..."
	}
	return strconv.Quote(fmt.Sprintf("%.64s%s", word, cut))
}

// invalid reports a value that is not what it must be.
func (f field) invalid(want string) {
	if strings.ContainsFunc(f.text(), unicode.IsSpace) {
		want += "; a note after a value must begin with #"
	}
	f.errorf("%s is not %s", f.shown(), want)
}

// parsed gives the zero value for a field that is unset or invalid.
func parsed[T any](f field, want string, parse func(string) (T, bool)) T {
	var zero T
	if f.verbatim() == "" {
		return zero
	}
	value, ok := parse(f.text())
	if !ok {
		f.invalid(want)
		return zero
	}
	return value
}

func (f field) matching(want string, matches func(string) bool) string {
	return parsed(f, want, func(s string) (string, bool) { return s, matches(s) })
}

// choice returns the option that the value spells in any letter case, or "".
func (f field) choice(options ...string) string {
	value := f.text()
	for _, option := range options {
		if strings.EqualFold(value, option) {
			return option
		}
	}
	if f.verbatim() != "" {
		f.invalid("one of " + strings.Join(options, ", ") + didYouMean(value, options))
	}
	return ""
}

func (f field) boolean() bool {
	return parsed(f, "true or false", func(s string) (value, ok bool) {
		switch strings.ToLower(s) {
		case "true", "yes", "on", "y":
			return true, true
		case "false", "no", "off", "n":
			return false, true
		}
		return false, false
	})
}

// count refuses a leading zero, which the installer's YAML reads as octal.
func (f field) count() int {
	return parsed(f, "a whole number from 0 up, with no unit or leading zero", func(s string) (int, bool) {
		n, err := strconv.ParseUint(s, 10, 31)
		return int(n), err == nil && (s == "0" || s[0] != '0')
	})
}

func (f field) ip() netip.Addr { return parsed(f, "an IP address", parseIP) }

func parseIP(s string) (netip.Addr, bool) {
	ip, err := netip.ParseAddr(s)
	return ip.Unmap(), err == nil && ip.Zone() == "" && !ip.IsUnspecified() && !ip.IsMulticast()
}

func (f field) cidr() netip.Prefix {
	prefix := parsed(f, "a network such as 192.0.2.0/24", func(s string) (netip.Prefix, bool) {
		prefix, err := netip.ParsePrefix(s)
		return prefix, err == nil
	})
	if prefix != prefix.Masked() {
		f.errorf("%s has host bits set; the network is %s", prefix, prefix.Masked())
	}
	return prefix.Masked()
}

func (f field) mac() string {
	return parsed(f, "a MAC address such as 52:54:00:12:34:56", func(s string) (string, bool) {
		mac, err := net.ParseMAC(s)
		return mac.String(), err == nil && len(mac) == 6
	})
}

func (f field) list() []field {
	if !f.isSet() {
		return nil
	}
	if f.node.Kind != yaml.SequenceNode {
		f.errorf("must be a list; begin each item on its own line with a hyphen and a space")
		return nil
	}
	items := make([]field, len(f.node.Content))
	for i, item := range f.node.Content {
		items[i] = field{f.report, resolve(item), f.path + "[" + strconv.Itoa(i) + "]", item.Line}
	}
	return items
}
