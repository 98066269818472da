package configedit

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// merge gives a mapping what it lacks of wanted. meaning is that mapping's data.
// Inner values are edited first, so that text inserted at one position ends up in the order of its nesting.
func (d *document) merge(node *yaml.Node, meaning map[string]any, wanted mapping) error {
	var missing mapping
	for _, e := range wanted {
		name, old := lookUp(meaning, e.key)
		key, value := find(node, name)
		var err error
		switch {
		case !isUnset(old):
			meaning[name], err = d.extend(node, name, old, e.value)
		case key == nil:
			missing = append(missing, entry{name, e.value})
			meaning[name], err = meaningOf(e.value), checkNothingToFill(e.value)
		default:
			d.replace(node, key, value, e.value)
			meaning[name], err = meaningOf(e.value), checkNothingToFill(e.value)
		}
		if err != nil {
			return err
		}
	}
	d.addEntries(node, missing)
	return nil
}

// extend adds to a value that is set, if it is of a kind that can grow, and returns its new meaning.
func (d *document) extend(parent *yaml.Node, name string, old, wanted any) (any, error) {
	key, value := find(parent, name)
	switch wanted := wanted.(type) {
	case mapping:
		meaning, isMapping := old.(map[string]any)
		if !isMapping || value == nil || value.Kind != yaml.MappingNode {
			return nil, notInPlace(parent, name, "a mapping")
		}
		return meaning, d.merge(value, meaning, wanted)
	case hostList:
		meaning, isList := old.([]any)
		if !isList || value == nil || value.Kind != yaml.SequenceNode {
			return nil, notInPlace(parent, name, "a list")
		}
		return d.mergeHosts(value, meaning, wanted)
	case moreLines:
		text, isText := old.(string)
		if !isText || value == nil || value.Style&yaml.FoldedStyle != 0 {
			return nil, notInPlace(parent, name, "lines of text below a |")
		}
		return d.appendLines(parent, key, value, text, string(wanted)), nil
	}
	return old, nil
}

func notInPlace(parent *yaml.Node, name, kind string) error {
	line := parent.Line
	if key, _ := find(parent, name); key != nil {
		line = key.Line
	}
	return fmt.Errorf("line %d: nothing can be added to %s unless it is %s, written out there and not as an alias",
		line, name, kind)
}

func (d *document) mergeHosts(list *yaml.Node, meaning []any, wanted hostList) ([]any, error) {
	places := map[string]int{}
	for i, item := range meaning {
		fields, _ := item.(map[string]any)
		if _, name := lookUp(fields, "name"); name != nil {
			places[strings.TrimSpace(fmt.Sprint(name))] = i
		}
	}
	for _, h := range wanted.fill {
		i, found := places[h.name]
		if !found {
			return nil, noSuchHost(h.name)
		}
		item := list.Content[i]
		if item.Kind != yaml.MappingNode {
			return nil, notInPlace(item, h.name, "a mapping")
		}
		if err := d.merge(item, meaning[i].(map[string]any), h.mapping); err != nil {
			return nil, err
		}
	}
	for _, h := range wanted.add {
		if i, found := places[h.name]; found {
			return nil, fmt.Errorf("line %d: there is a host named %s already", list.Content[i].Line, h.name)
		}
		meaning = append(meaning, meaningOf(h.mapping))
	}
	d.addItems(list, wanted.add)
	return meaning, nil
}

// checkNothingToFill is for a value that is written anew, and so has no old hosts in it.
func checkNothingToFill(value any) error {
	switch value := value.(type) {
	case hostList:
		if len(value.fill) > 0 {
			return noSuchHost(value.fill[0].name)
		}
	case mapping:
		for _, e := range value {
			if err := checkNothingToFill(e.value); err != nil {
				return err
			}
		}
	}
	return nil
}

func noSuchHost(name string) error { return fmt.Errorf("there is no host named %s", name) }

// lookUp returns a key as the config spells it, and its value. It sees the keys that a merge (<<) brings in.
func lookUp(meaning map[string]any, key string) (spelling string, value any) {
	for spelling, value := range meaning {
		if strings.EqualFold(spelling, key) {
			return spelling, value
		}
	}
	return key, nil
}

func isUnset(meaning any) bool {
	switch meaning := meaning.(type) {
	case map[string]any:
		return len(meaning) == 0
	case []any:
		return len(meaning) == 0
	}
	return meaning == nil || meaning == ""
}
