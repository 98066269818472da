package bundle

import (
	"errors"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/metalstrap/metalstrap/internal/secret"
)

// These bound a config with its aliases written out.
const (
	mostValues = 1_000_000
	deepest    = 64
)

// userInfo is a URL's user and password, with or without a scheme, and however badly escaped.
var userInfo = regexp.MustCompile(`^([a-zA-Z][\w+-]*://)?(.*)@`)

// AddConfig adds a copy of an install config that has only the values known to be harmless.
// Comments, anchors and unknown keys are dropped, as any of them may hold a password.
func (b *Bundle) AddConfig(name string, text secret.String) {
	b.learnFromLines(text.Reveal())
	var document yaml.Node
	err := yaml.Unmarshal([]byte(text.Reveal()), &document)
	if err != nil || len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		b.LeaveOut(name, errors.New("it is not a YAML mapping, so its secrets can't be told from the rest; "+
			"'metalstrap validate' says why"))
		return
	}
	c := censor{bundle: b, keys: configKeys(), left: mostValues}
	clean := c.copy(document.Content[0], "", true, 0)
	if c.left < 0 {
		b.LeaveOut(name, errors.New("its aliases make it too large"))
		return
	}
	// Only now are all its secrets known, and one may have been used under a harmless key too.
	for _, value := range c.shown {
		if masked := b.mask(value.Value); masked != value.Value {
			value.SetString(masked)
		}
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(clean), encoder.Close()); err != nil {
		b.LeaveOut(name, errors.New("it can't be written as YAML again"))
		return
	}
	b.write(name, out.String())
}

type censor struct {
	bundle *Bundle
	// keys has every known key, and whether its value is harmless.
	keys  map[string]bool
	left  int
	shown []*yaml.Node
}

// copy walks even what it won't show, to learn the secrets there.
func (c *censor) copy(n *yaml.Node, key string, harmless bool, depth int) *yaml.Node {
	c.left--
	if depth > deepest {
		c.left = -1
	}
	clean := &yaml.Node{Kind: n.Kind}
	switch {
	case c.left < 0:
	case n.Kind == yaml.AliasNode:
		return c.copy(n.Alias, key, harmless, depth+1)
	case n.Kind == yaml.ScalarNode:
		clean = c.scalar(n, key, harmless)
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			clean.Content = append(clean.Content, c.copy(item, key, harmless, depth+1))
		}
	default:
		for i := 0; i+1 < len(n.Content); i += 2 {
			name := n.Content[i].Value
			shown, known := c.keys[strings.ToLower(name)]
			value := c.copy(n.Content[i+1], name, harmless && shown, depth+1)
			if !known {
				name = unknownKey(n.Content[i].Line, n.Content[i].Column)
			}
			clean.Content = append(clean.Content, scalarNode(name), value)
		}
	}
	if !harmless {
		return scalarNode(secret.Mask)
	}
	return clean
}

func (c *censor) scalar(n *yaml.Node, key string, harmless bool) *yaml.Node {
	c.bundle.learn(key, n.Value)
	// A value like this may have swallowed the settings after it.
	if !harmless || strings.Contains(n.Value, "\n") || strings.Contains(n.Value, ": ") {
		return scalarNode(secret.Mask)
	}
	quotes := n.Style & (yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle)
	clean := &yaml.Node{Kind: yaml.ScalarNode, Value: n.Value, Style: quotes}
	shown := n.Value
	if isAddressKey.MatchString(key) {
		shown = showAddress(key, shown)
	} else if hasUserInfo(shown) {
		shown = userInfo.ReplaceAllString(shown, "${1}"+secret.Mask+"@")
	}
	if shown != n.Value {
		clean.SetString(shown)
	}
	c.shown = append(c.shown, clean)
	return clean
}

func hasUserInfo(value string) bool {
	return strings.Count(value, "@") > strings.Count(value, "@sha256:")
}

func scalarNode(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }
