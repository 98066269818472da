package yamldoc

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var plainKey = regexp.MustCompile(`^[\w.<-]{1,64}$`)

// Mapping is a field that holds keys. It remembers which were asked for, so that its reader can judge the rest.
type Mapping struct {
	Field
	pairs      []*yaml.Node
	asked      []string
	ignoreCase bool
}

// Entry is one key of a mapping. Its Field is the value.
type Entry struct {
	Field
	Key string
	// Column is where the key begins in its line.
	Column int
}

// IsPlain reports whether the key looks like one. Any other may be a piece of a secret that YAML has split.
func (e Entry) IsPlain() bool { return plainKey.MatchString(e.Key) }

// Mapping reads a mapping whose keys must be spelt exactly. One that is absent has no keys.
func (f Field) Mapping() *Mapping {
	m := &Mapping{Field: f}
	switch {
	case !f.IsSet():
	case f.Node.Kind != yaml.MappingNode:
		f.Because(InvalidValue).Errorf("must be a mapping, with its keys on indented lines below it")
	default:
		m.pairs = pairs(f.Node)
	}
	return m
}

// CaselessMapping reads a mapping whose keys match in any letter case, as openshift-install's do.
func (f Field) CaselessMapping() *Mapping {
	m := f.Mapping()
	m.ignoreCase = true
	return m
}

// Get returns the field under key, set or not. Below a mapping that is itself wrong, nothing more is reported.
func (m *Mapping) Get(key string) Field {
	m.Skip(key)
	found := m.child(key, nil, m.Line)
	for pair := range slices.Chunk(m.pairs, 2) {
		switch {
		case !m.same(pair[0].Value, key):
		case found.Node == nil:
			found.Node, found.Line = resolve(pair[1]), pair[0].Line
		default:
			m.child(key, pair[1], pair[0].Line).Because(RepeatedKey).Errorf("given twice, here and on line %d; "+
				"remove one, or add the hyphen that begins a new list item", found.Line)
		}
	}
	if found.Node == nil && m.Failed() {
		found.Silence()
	}
	return found
}

// Has reports whether the key is there, even with no value. It doesn't count as asking for it.
func (m *Mapping) Has(key string) bool {
	for pair := range slices.Chunk(m.pairs, 2) {
		if m.same(pair[0].Value, key) {
			return true
		}
	}
	return false
}

// Skip counts keys as asked for, without reading them.
func (m *Mapping) Skip(keys ...string) {
	for _, key := range keys {
		if !slices.Contains(m.asked, key) {
			m.asked = append(m.asked, key)
		}
	}
}

// Rest returns the entries that nobody has asked for.
func (m *Mapping) Rest() []Entry {
	var rest []Entry
	for pair := range slices.Chunk(m.pairs, 2) {
		key := pair[0]
		if !slices.ContainsFunc(m.asked, func(asked string) bool { return m.same(key.Value, asked) }) {
			value := m.child(key.Value, resolve(pair[1]), key.Line)
			rest = append(rest, Entry{Field: value, Key: key.Value, Column: key.Column})
		}
	}
	return rest
}

func (m *Mapping) same(a, b string) bool { return a == b || m.ignoreCase && strings.EqualFold(a, b) }

func (m *Mapping) child(key string, node *yaml.Node, line int) Field {
	if m.Path != "" {
		key = m.Path + "." + key
	}
	return Field{Node: node, Path: key, Line: line, report: m.report}
}
