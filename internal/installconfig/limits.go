package installconfig

import (
	"bytes"
	"fmt"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"
)

// The limits. 2,000 hosts with bonded networks take under half of each.
const (
	maxBytes          = 8 << 20
	maxEntries        = 300_000
	maxDepth          = 64
	maxExpandedValues = 600_000
	maxExpandedBytes  = 2 * maxBytes
	maxHosts          = 10_000
	maxNetworkValues  = 10_000
)

// checkSize runs before the parser, whose memory grows with the entries and not with the bytes.
func checkSize(text []byte) *Problem {
	if len(text) > maxBytes {
		return refusal(1, fmt.Sprintf("the file is larger than the limit of %s; is it the right file?",
			humanize.IBytes(maxBytes)))
	}
	entries := max(bytes.Count(text, []byte("\n")), bytes.Count(text, []byte("\r")))
	for _, opener := range []string{",", "[", "{", "- ", "? ", "\u0085", "\u2028", "\u2029"} {
		entries += bytes.Count(text, []byte(opener))
	}
	if entries > maxEntries {
		return refusal(1, fmt.Sprintf("the file has more than the limit of %d lines and list items; is it the right file?",
			maxEntries))
	}
	return nil
}

// checkExpansion walks the document as if its aliases were written out, and stops at a limit.
// An alias inside its own anchor ends at the depth limit.
func checkExpansion(root *yaml.Node) *Problem {
	var values, size int
	var walk func(n *yaml.Node, depth, aliasLine int) *Problem
	walk = func(n *yaml.Node, depth, aliasLine int) *Problem {
		line := max(aliasLine, n.Line)
		if n.Kind == yaml.AliasNode {
			n, aliasLine = n.Alias, line
		}
		values++
		size += len(n.Value)
		if depth > maxDepth {
			return tooDeep(line)
		}
		if values > maxExpandedValues || size > maxExpandedBytes {
			return refusal(line, fmt.Sprintf("with its aliases written out, "+
				"the file passes the limit of %d values or %s; use fewer aliases inside anchors",
				maxExpandedValues, humanize.IBytes(maxExpandedBytes)))
		}
		for _, child := range n.Content {
			if problem := walk(child, depth+1, aliasLine); problem != nil {
				return problem
			}
		}
		return nil
	}
	return walk(root, 1, 0)
}

func tooDeep(line int) *Problem {
	return refusal(line, fmt.Sprintf("the file nests deeper than the limit of %d levels; "+
		"look for an alias inside its own anchor", maxDepth))
}
