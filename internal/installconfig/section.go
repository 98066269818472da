package installconfig

import (
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/internal/yamldoc"
)

// section is a mapping whose keys are known before it is read, and match in any letter case, as the installer's do.
type section struct {
	*yamldoc.Mapping
	keys []string
	// closed means that the mapping is ours to judge, so any other key is an error.
	closed bool
}

func closedSection(f field, keys ...string) section {
	return section{Mapping: f.CaselessMapping(), keys: keys, closed: true}.checked()
}

// openSection reads a mapping in which other keys pass, unless they look like a slip for one of ours.
func openSection(f field, keys ...string) section {
	return section{Mapping: f.CaselessMapping(), keys: keys}.checked()
}

func (s section) checked() section {
	for _, key := range s.keys {
		if s.Has(key) {
			// Getting a key finds out whether it is repeated.
			s.Get(key)
		}
	}
	for _, entry := range s.Rest() {
		s.checkUnknown(entry)
	}
	return s
}

func (s section) checkUnknown(entry yamldoc.Entry) {
	at := entry.Because(yamldoc.UnknownKey)
	meant, distance := yamldoc.Nearest(entry.Key, s.keys)
	home := homeOf(entry.Key)
	switch {
	case !entry.IsPlain() || home == "" && meant == "" && s.mayBePartOfASecret(entry):
		if s.closed {
			at.Path = s.Path
			at.AddError("has an unknown key; it takes " + listed(s.keys) +
				". Put a space after each colon, and a value that holds punctuation in single quotes")
		}
	case home != "" && (s.closed || s.catchesStray(entry) || entry.Key == "rootDeviceHints"):
		at.Errorf("belongs %s; correct its indentation", home)
	case meant != "" && (s.closed || distance <= len(meant)/5):
		at.Errorf("unknown key; did you mean %s?", meant)
		s.Get(meant).Silence()
	case s.closed:
		at.Errorf("unknown key; remove it, or use one of %s", listed(s.keys))
	}
}

// mayBePartOfASecret reports whether a key may be the rest of a password that YAML has split, at a comma between
// braces or at a line break. Such a piece has no value, or follows the password with no space.
func (s section) mayBePartOfASecret(entry yamldoc.Entry) bool {
	return slices.ContainsFunc([]string{"password", "httpProxy", "httpsProxy"}, func(key string) bool {
		if !slices.Contains(s.keys, key) {
			return false
		}
		return !entry.IsSet() || followsAtOnce(s.Get(key), entry)
	})
}

// followsAtOnce reports whether the key begins right after the comma that ends an unquoted value.
func followsAtOnce(value field, entry yamldoc.Entry) bool {
	if value.Node == nil || value.Node.Style != 0 || value.Line != entry.Line {
		return false
	}
	return entry.Column == value.Node.Column+len([]rune(value.Node.Value))+len(",")
}

// catchesStray reports whether a line that lost its indentation lands here.
// People also keep anchors at the top level.
func (s section) catchesStray(entry yamldoc.Entry) bool {
	return s.Path == "platform" || s.Path == "" && entry.Node.Anchor == ""
}

func listed(keys []string) string {
	if len(keys) > 10 {
		return "the fields in docs/reference/configuration.md"
	}
	return strings.Join(keys, ", ")
}

// homeOf says where a key belongs that is often indented wrongly.
func homeOf(key string) string {
	topLevel := []string{
		"pullSecret", "sshKey", "additionalTrustBundle", "proxy", "fips", "osImageStream",
		"imageDigestSources", "imageContentSources",
	}
	switch {
	case slices.Contains(hostKeys(), key):
		return "directly in a host, level with its name"
	case slices.Contains(bmcKeys(), key):
		return "under a host's bmc"
	case slices.Contains(hintKeys(), key):
		return "under a host's rootDeviceHints"
	case slices.Contains([]string{"interfaces", "routes", "dns-resolver"}, key):
		return "under a host's networkConfig"
	case slices.Contains(platformKeys(), key):
		return "under platform.baremetal"
	case key == "replicas":
		return "in a pool, level with its name"
	case slices.Contains(topLevel, key):
		return "at the top level"
	}
	return ""
}

// renamed returns the field under key, or under an older spelling of it, with a warning.
func (s section) renamed(key string, older ...string) field {
	current := s.Get(key)
	for _, name := range older {
		switch old := s.Get(name); {
		case !old.IsSet():
		case current.IsSet() && !sameValue(old.Text(), current.Text()):
			old.Errorf("differs from %s on line %d; keep only %s", current.Path, current.Line, key)
		default:
			old.Warnf("deprecated; write %s", key)
			current = current.Or(old)
		}
	}
	return current
}

func sameValue(a, b string) bool {
	first, ok := yamldoc.ParseIP(a)
	second, _ := yamldoc.ParseIP(b)
	return a == b || ok && first == second
}
