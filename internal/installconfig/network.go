package installconfig

import (
	"bytes"

	"go.yaml.in/yaml/v3"
)

// readNetworkConfig returns the nmstate document as YAML that stands alone.
func (r *reader) readNetworkConfig(f field) []byte {
	if !f.isSet() {
		return nil
	}
	if f.node.Kind != yaml.MappingNode {
		f.errorf("must be an nmstate mapping, with interfaces on indented lines below it and no | after the key")
		return nil
	}
	if len(f.node.Content) == 0 {
		return nil
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(standalone(f.node)); err != nil || encoder.Close() != nil {
		f.errorf("cannot be written as YAML of its own; remove any tags from it")
		return nil
	}
	return text.Bytes()
}

// standalone copies a node with aliases and merge keys written out, and with no comments.
func standalone(n *yaml.Node) *yaml.Node {
	n = resolve(n)
	copied := &yaml.Node{Kind: n.Kind, Tag: n.Tag, Value: n.Value, Style: n.Style &^ yaml.FlowStyle}
	children := n.Content
	if n.Kind == yaml.MappingNode {
		children = pairs(n)
	}
	for _, child := range children {
		copied.Content = append(copied.Content, standalone(child))
	}
	return copied
}
