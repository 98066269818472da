package netconfig

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// value is a place in the document. Its methods read the text as it was typed, never as YAML
// would guess it, report what is wrong with it, and give the zero value if it is wrong or absent.
type value struct {
	parser *parser
	path   string
	node   *yaml.Node
}

func (p *parser) valueAt(path string, node *yaml.Node) value {
	if node.ShortTag() == "!!null" {
		node = nil
	}
	return value{parser: p, path: path, node: node}
}

func (v value) isSet() bool { return v.node != nil }

func (v value) errorf(format string, args ...any) { v.parser.errorf(v.path, format, args...) }
func (v value) warnf(format string, args ...any)  { v.parser.warnf(v.path, format, args...) }

// required reports an absent value, with an example of a good one.
func (v value) required(example string) value {
	if !v.isSet() {
		v.errorf("is required, such as %s", example)
	}
	return v
}

func (v value) is(kind yaml.Kind, description string) bool {
	if v.isSet() && v.node.Kind != kind {
		v.errorf("must be %s", description)
		return false
	}
	return v.isSet()
}

func (v value) list() []value {
	if !v.is(yaml.SequenceNode, `a list, each item starting with "- "`) {
		return nil
	}
	items := make([]value, len(v.node.Content))
	for i, node := range v.node.Content {
		items[i] = v.parser.valueAt(v.path+"["+strconv.Itoa(i)+"]", node)
	}
	return items
}

func (v value) text() (string, bool) {
	if !v.is(yaml.ScalarNode, "a single value, not a list or a mapping") {
		return "", false
	}
	return strings.TrimSpace(v.node.Value), true
}

// firstWord is what a message may quote. YAML folds a wrongly indented line, even a password's, into the value above it.
func firstWord(text string) string {
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end] + " ..."
	}
	return text
}

func (v value) oneOf(choices ...string) string {
	text, ok := v.text()
	if !ok {
		return ""
	}
	if i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) }); i >= 0 {
		return choices[i]
	}
	v.errorf("%q is not one of %s", firstWord(text), strings.Join(choices, ", "))
	return ""
}

func (v value) number(lowest, highest int) (int, bool) {
	text, ok := v.text()
	if !ok {
		return 0, false
	}
	number, err := strconv.Atoi(text)
	if err != nil || number < lowest || number > highest {
		v.errorf("%q is not a whole number from %d to %d", firstWord(text), lowest, highest)
		return 0, false
	}
	return number, true
}

// boolean takes the spellings that nmstate does.
func (v value) boolean() (on, ok bool) {
	text, ok := v.text()
	if !ok {
		return false, false
	}
	switch strings.ToLower(text) {
	case "true", "yes", "y", "on", "1":
		return true, true
	case "false", "no", "n", "off", "0":
		return false, true
	}
	v.errorf("%q is neither true nor false", firstWord(text))
	return false, false
}

func (v value) address() netip.Addr {
	text, ok := v.text()
	if !ok {
		return netip.Addr{}
	}
	addr, err := netip.ParseAddr(text)
	if err != nil || addr.Zone() != "" || addr.Is4In6() {
		v.errorf("%q is not a plain IP address, such as 192.0.2.1 or 2001:db8::1", firstWord(text))
		return netip.Addr{}
	}
	return addr
}

// mac gives the MAC in lower case with colons.
func (v value) mac() string {
	text, ok := v.text()
	if !ok {
		return ""
	}
	mac, err := net.ParseMAC(text)
	if err != nil || len(mac) != 6 {
		v.errorf("%q is not a MAC address: write six pairs of hex digits, such as 52:54:00:aa:bb:01", firstWord(text))
		return ""
	}
	if mac[0]&1 != 0 || mac.String() == "00:00:00:00:00:00" {
		v.errorf("%s is a multicast or empty address, which no NIC has", mac)
		return ""
	}
	return mac.String()
}

// word gives text that is safe in a file name and in a keyfile's lists.
func (v value) word(what, punctuation string) string {
	text, ok := v.text()
	if !ok {
		return ""
	}
	foreign := func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune(punctuation, r) }
	if text == "" || len(text) > 253 || !isAlphanumeric(rune(text[0])) || strings.ContainsFunc(text, foreign) {
		v.errorf("%q is not %s: start with a letter or a digit, and go on with those or any of %q", firstWord(text), what, punctuation)
		return ""
	}
	return text
}

func (v value) reference() reference {
	return reference{path: v.path, name: v.word("an interface name", "._-")}
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
