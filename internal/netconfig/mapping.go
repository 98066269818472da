package netconfig

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// mapping remembers which keys were asked for, so that finish can report the rest:
// no setting is dropped without a word.
type mapping struct {
	value
	keys    []string
	entries map[string]*yaml.Node
	known   []string
	// malformed keeps one mistake from being reported again as each key that it hides.
	malformed bool
}

func (v value) mapping() *mapping {
	m := &mapping{value: v}
	if v.is(yaml.MappingNode, "a mapping of keys to values") {
		m.entries = make(map[string]*yaml.Node, len(v.node.Content)/2)
		m.collect()
	} else {
		m.malformed = v.isSet()
	}
	return m
}

func (m *mapping) collect() {
	for pair := range slices.Chunk(m.node.Content, 2) {
		key := pair[0].Value
		switch _, seen := m.entries[key]; {
		case pair[0].ShortTag() == "!!merge":
			// Every sound merge has been written out.
			m.parser.errorf(m.pathTo(key), "must be an alias of a mapping")
		case seen:
			m.parser.errorf(m.pathTo(key), `is given twice; keep one, or start a new list item with "- "`)
		default:
			m.keys = append(m.keys, key)
			m.entries[key] = pair[1]
		}
	}
}

func (m *mapping) pathTo(key string) string {
	if m.path == "" {
		return key
	}
	return m.path + "." + key
}

// get returns the value under the first of a key's spellings that is present.
func (m *mapping) get(spellings ...string) value {
	for _, key := range spellings {
		if node, ok := m.entries[key]; ok {
			m.known = append(m.known, key)
			return m.parser.valueAt(m.pathTo(key), node)
		}
	}
	m.known = append(m.known, spellings[0])
	return value{parser: m.parser}
}

// require is get for a key that must be there.
func (m *mapping) require(key, example string) value {
	v := m.get(key)
	if m.malformed {
		return v
	}
	v.path = m.pathTo(key)
	return v.required(example)
}

// skip accepts keys that configure nothing.
func (m *mapping) skip(keys ...string) { m.known = append(m.known, keys...) }

func (m *mapping) finish() {
	for _, key := range m.keys {
		if slices.Contains(m.known, key) {
			continue
		}
		if i := slices.IndexFunc(m.known, func(known string) bool { return looksLike(key, known) }); i >= 0 {
			m.parser.errorf(m.pathTo(key), "is not an nmstate key; did you mean %s?", m.known[i])
			continue
		}
		m.parser.untranslatedMACs = append(m.parser.untranslatedMACs, macsIn(m.entries[key])...)
		m.parser.untranslatedf(m.pathTo(key), "is not among the keys that metalstrap translates here (%s)", strings.Join(m.known, ", "))
	}
}

// looksLike reports whether two keys differ only in letter case, separators or a plural.
func looksLike(a, b string) bool {
	stem := func(key string) string {
		key = strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(key), "-", ""), "_", "")
		return strings.TrimRight(key, "es")
	}
	return stem(a) == stem(b)
}
