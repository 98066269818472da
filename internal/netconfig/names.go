package netconfig

import (
	"fmt"
	"regexp"
	"strings"
)

var virtualFunction = regexp.MustCompile(`^sriov:[\w.-]{1,15}:\d{1,5}$`)

func isVirtualFunction(name string) bool { return virtualFunction.MatchString(name) }

// readWord gives text that is safe in a file name and in a keyfile's lists.
func readWord(f field, what, punctuation string) string {
	text := f.Text()
	isForeign := func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune(punctuation, r) }
	if text != "" && len(text) <= 253 && isAlphanumeric(rune(text[0])) && !strings.ContainsFunc(text, isForeign) {
		return text
	}
	if f.Verbatim() != "" {
		f.Invalid(fmt.Sprintf("%s: begin with a letter or a digit, and go on with those or any of %q", what, punctuation))
	}
	return ""
}

func readReference(f field) reference {
	if isVirtualFunction(f.Text()) {
		return reference{at: f, name: f.Text()}
	}
	return reference{at: f, name: readWord(f, "an interface name", "._-")}
}

// portsOf returns the list of ports under whichever of its spellings is present.
func portsOf(m *mapping, spellings ...string) []field {
	ports := m.Get("port")
	for _, key := range spellings {
		other := m.Get(key)
		if ports.IsSet() && other.IsSet() {
			other.Errorf("is another spelling of port; give only one list")
		}
		ports = ports.Or(other)
	}
	return ports.List()
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
