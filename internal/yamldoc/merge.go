package yamldoc

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// IsNull reports whether the node is null, ~ or nothing.
func IsNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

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

// Standalone copies a node with aliases and merge keys written out, and with no comments.
func Standalone(n *yaml.Node) *yaml.Node {
	n = resolve(n)
	copied := &yaml.Node{Kind: n.Kind, Tag: n.Tag, Value: n.Value, Style: n.Style &^ yaml.FlowStyle}
	children := n.Content
	if n.Kind == yaml.MappingNode {
		children = pairs(n)
	}
	for _, child := range children {
		copied.Content = append(copied.Content, Standalone(child))
	}
	return copied
}

// CountValues counts the keys and values of a node with its aliases written out.
func CountValues(n *yaml.Node) int {
	count := 1
	for _, child := range resolve(n).Content {
		count += CountValues(child)
	}
	return count
}
