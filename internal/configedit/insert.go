package configedit

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// filler is a line with no data: it is blank, a comment, a document's marker, or the hyphen of the next item.
var filler = regexp.MustCompile(`^\s*(-|---|\.\.\.)?(\s+#.*|\s*)$|^#`)

// addEntries writes keys that a mapping lacks, after its last.
func (d *document) addEntries(node *yaml.Node, entries mapping) {
	if len(entries) == 0 {
		return
	}
	if isFlow(node) {
		d.addToFlow(node, d.flowEntries(entries))
		return
	}
	indent := indentOf(node.Content[0])
	lines := d.blockEntries(entries, indent)
	if !d.endsWithOpenText(node) {
		d.insertBelow(d.lastLine(node, indent), lines)
		return
	}
	line := node.Content[len(node.Content)-2].Line
	for line > 1 && strings.HasPrefix(d.line(line-1), spaces(indent)+"#") {
		line--
	}
	d.insertAbove(line, lines)
}

// endsWithOpenText reports whether a line written below the node would change its last value. That is so for
// a block of text that ends the file without a line break, and for one that keeps its blank lines (|+).
func (d *document) endsWithOpenText(node *yaml.Node) bool {
	for len(node.Content) > 0 {
		node = lastChild(node)
	}
	endsFile := d.nextLine[node] > d.lineCount() && d.line(d.lineCount()) != ""
	return isBlockText(node) && (endsFile || strings.HasSuffix(node.Value, "\n\n"))
}

// addItems writes hosts after the last of a list, indented like it.
func (d *document) addItems(list *yaml.Node, hosts []namedHost) {
	if len(hosts) == 0 {
		return
	}
	if isFlow(list) {
		d.addToFlow(list, d.flowItems(hosts))
		return
	}
	dash := d.dashIndent(list)
	keys := dash + len("- ")
	if last := lastChild(list); last.Kind == yaml.MappingNode && !isFlow(last) {
		keys = max(keys, indentOf(last.Content[0]))
	}
	d.insertBelow(d.lastLine(list, dash), d.blockItems(hosts, dash, keys))
}

// dashIndent finds a list's hyphens in the text. The list's own position is its anchor's, if it has one.
func (d *document) dashIndent(list *yaml.Node) int {
	line := list.Content[0].Line
	for line > 1 && !strings.HasPrefix(strings.TrimSpace(d.line(line)), "-") {
		line--
	}
	return d.indent(line)
}

// lastLine returns the last line of a block mapping or list. The comments that follow it count as its own
// while they are indented further than it is. The others introduce what comes next.
func (d *document) lastLine(node *yaml.Node, indent int) int {
	next := d.nextLine[node]
	last := next - 1
	for last > lastChild(node).Line && filler.MatchString(d.line(last)) {
		last--
	}
	for line := last + 1; line < next; line++ {
		if strings.TrimSpace(d.line(line)) == "" {
			continue
		}
		if d.indent(line) <= indent {
			break
		}
		last = line
	}
	return last
}

// addToFlow writes before the closing brace or bracket: on new lines, if the first member begins a line.
func (d *document) addToFlow(node *yaml.Node, members []string) {
	gap := " "
	if len(node.Content) > 0 && d.indent(node.Content[0].Line) == indentOf(node.Content[0]) {
		gap = d.lineBreak + spaces(indentOf(node.Content[0]))
	}
	text := gap + strings.Join(members, ","+gap)
	end, _ := d.scan(d.offset(node))
	switch d.text[end-1] {
	case '{', '[':
		text = strings.TrimPrefix(text, gap)
	case ',':
	default:
		text = "," + text
	}
	d.splice(end, end, text)
}

// replace writes a value in place of one that is empty, such as null or [], or that the new one includes.
func (d *document) replace(parent, key, old *yaml.Node, value any) {
	start := d.offset(old)
	end := start
	if old.Kind != yaml.ScalarNode || old.Value != "" || old.Style != 0 {
		_, end = d.scan(start)
	}
	inline, below := d.block(value, indentOf(key))
	if isFlow(parent) {
		inline, below = d.flow(value), nil
	}
	if inline != "" {
		inline = " " + inline
	}
	if old.Line == key.Line {
		start = len(strings.TrimRight(d.text[:start], " \t"))
	}
	d.splice(start, end, inline)
	d.insertBelow(d.lineAt(end), below)
}

// appendLines adds lines to a text, and returns the text that results.
func (d *document) appendLines(parent, key, value *yaml.Node, old, more string) string {
	body := strings.TrimRight(old, "\n")
	if value.Style&yaml.LiteralStyle == 0 {
		d.replace(parent, key, value, moreLines(body+"\n"+more))
		return body + "\n" + more
	}
	last := value.Line + 1 + strings.Count(body, "\n")
	lastText := body[strings.LastIndexByte(body, '\n')+1:]
	d.insertBelow(last, indented(more, max(0, len(d.line(last))-len(lastText))))
	return body + "\n" + strings.TrimRight(more, "\n") + old[len(body):]
}
