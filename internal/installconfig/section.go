package installconfig

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var plainKey = regexp.MustCompile(`^[\w.<-]{1,64}$`)

// section is a mapping whose keys match in any letter case, as the installer's do.
type section struct {
	field
	known map[string]field
}

// closed reads a mapping that is ours to judge: any other key is an error.
func (f field) closed(keys ...string) section { return f.section(keys, true) }

// open reads a mapping in which other keys pass, unless they look like a slip for one of ours.
func (f field) open(keys ...string) section { return f.section(keys, false) }

func (f field) section(keys []string, closed bool) section {
	s := section{f, map[string]field{}}
	if !f.isSet() {
		return s
	}
	if f.node.Kind != yaml.MappingNode {
		f.errorf("must be a mapping, with keys such as %s on indented lines below it", keys[0])
		return s
	}
	for pair := range slices.Chunk(pairs(f.node), 2) {
		key, value := pair[0], pair[1]
		i := slices.IndexFunc(keys, func(k string) bool { return strings.EqualFold(k, key.Value) })
		if i < 0 {
			s.unknown(key, value, keys, closed)
			continue
		}
		child := field{f.report, resolve(value), s.pathTo(keys[i]), key.Line}
		if first, repeated := s.known[keys[i]]; repeated {
			child.errorf("given twice, here and on line %d; remove one, or add the hyphen that begins a new list item", first.line)
			continue
		}
		s.known[keys[i]] = child
	}
	return s
}

func (s section) unknown(key, value *yaml.Node, keys []string, closed bool) {
	at := field{s.report, key, s.pathTo(key.Value), key.Line}
	meant, distance := nearest(key.Value, keys)
	home := homeOf(key.Value)
	switch {
	case !plainKey.MatchString(key.Value) || home == "" && meant == "" && slices.ContainsFunc(keys, isSecretKey):
		// The key may be a piece of a password that YAML has split.
		if at.path = s.path; closed {
			at.add(Error, "has an unknown key; it takes "+listed(keys)+
				". Put a space after each colon, and a value that holds punctuation in single quotes")
		}
	case home != "" && (closed || s.catchesStray(value) || key.Value == "rootDeviceHints"):
		at.errorf("belongs %s; correct its indentation", home)
	case meant != "" && (closed || distance <= len(meant)/5):
		at.errorf("unknown key; did you mean %s?", meant)
		s.report.failed[s.pathTo(meant)] = true
	case closed:
		at.errorf("unknown key; remove it, or use one of %s", listed(keys))
	}
}

// catchesStray reports whether a line that lost its indentation lands here. People also keep anchors at the top level.
func (s section) catchesStray(value *yaml.Node) bool {
	return s.path == "platform" || s.path == "" && value.Anchor == ""
}

func listed(keys []string) string {
	if len(keys) > 10 {
		return "the fields in docs/configuration.md"
	}
	return strings.Join(keys, ", ")
}

func isSecretKey(key string) bool { return key == "password" || key == "httpProxy" }

// homeOf says where a key belongs that is often indented wrongly.
func homeOf(key string) string {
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
	case slices.Contains([]string{"pullSecret", "sshKey", "additionalTrustBundle", "proxy", "fips", "imageDigestSources", "imageContentSources"}, key):
		return "at the top level"
	}
	return ""
}

func (s section) pathTo(key string) string {
	if s.path == "" {
		return key
	}
	return s.path + "." + key
}

// get returns the field under key, set or not. Below a mapping that is itself wrong, nothing more is reported.
func (s section) get(key string) field {
	if f, ok := s.known[key]; ok {
		return f
	}
	f := field{s.report, nil, s.pathTo(key), s.line}
	if s.failed() {
		s.report.failed[f.path] = true
	}
	return f
}

// renamed returns the field under key, or under an older spelling of it, with a warning.
func (s section) renamed(key string, older ...string) field {
	current := s.get(key)
	for _, name := range older {
		switch old := s.get(name); {
		case !old.isSet():
		case current.isSet() && !sameValue(old.text(), current.text()):
			old.errorf("differs from %s on line %d; keep only %s", current.path, current.line, key)
		default:
			old.warnf("deprecated; write %s", key)
			current = current.or(old)
		}
	}
	return current
}

func sameValue(a, b string) bool {
	first, ok := parseIP(a)
	second, _ := parseIP(b)
	return a == b || ok && first == second
}
