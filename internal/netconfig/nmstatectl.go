package netconfig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

func (p *parser) hasUntranslated() bool {
	return slices.ContainsFunc(p.problems, func(problem Problem) bool { return problem.Untranslated })
}

// leaveToNmstatectl settles what becomes of the untranslated parts: with nmstatectl on PATH they
// are its job, and without it they are errors.
func (p *parser) leaveToNmstatectl() bool {
	if !p.hasUntranslated() {
		return false
	}
	_, err := exec.LookPath("nmstatectl")
	installed := err == nil
	for i := range p.problems {
		switch problem := &p.problems[i]; {
		case !problem.Untranslated:
		case installed:
			problem.Warning = true
			problem.Message += "; nmstatectl will translate this networkConfig, and must be installed where `metalstrap serve` runs"
		default:
			problem.Message += "; correct or remove it, or install nmstatectl, which translates all of nmstate"
		}
	}
	return installed
}

func (n *Network) keyfilesFromNmstatectl() ([]Keyfile, error) {
	input, err := n.identifiedByMAC()
	if err != nil {
		return nil, fmt.Errorf("prepare the networkConfig for nmstatectl: %w", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, "nmstatectl", "gc", "/dev/stdin")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaint
	output, err := cmd.Output()
	if err != nil {
		// The lines before the last are a log, which can quote the document and its passwords.
		lines := strings.Split(strings.TrimSpace(complaint.String()), "\n")
		return nil, fmt.Errorf("nmstatectl refused the networkConfig (%w): %s", err, lines[len(lines)-1])
	}
	var generated struct {
		Files [][2]string `yaml:"NetworkManager"`
	}
	if err := yaml.Unmarshal(output, &generated); err != nil || len(generated.Files) == 0 {
		return nil, errors.New("nmstatectl made no NetworkManager profile from the networkConfig")
	}
	var keyfiles []Keyfile
	for _, file := range generated.Files {
		keyfiles = append(keyfiles, Keyfile{Name: filepath.Base(file[0]), Content: file[1]})
	}
	n.findParentsByProfile(keyfiles)
	return keyfiles, nil
}

// identifiedByMAC returns the document with `identifier: mac-address` on each NIC that has a MAC.
// Without it, nmstate would find the NIC by name and overwrite its MAC.
func (n *Network) identifiedByMAC() ([]byte, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(n.forNmstatectl, &document); err != nil {
		return nil, err
	}
	root := (&parser{}).valueAt("", document.Content[0])
	for _, item := range root.mapping().get("interfaces").list() {
		i := slices.IndexFunc(n.links, func(l *link) bool { return l.path == item.path })
		if i < 0 || n.links[i].mac == "" {
			continue
		}
		m := item.mapping()
		item.node.Content = textNodes("mac-address", n.links[i].mac)
		if n.links[i].matchedByMAC() {
			item.node.Content = append(item.node.Content, textNodes("identifier", "mac-address")...)
		}
		for _, key := range m.keys {
			if !slices.Contains([]string{"identifier", "mac-address", "copy-mac-from"}, key) {
				item.node.Content = append(item.node.Content, textNodes(key)[0], m.entries[key])
			}
		}
	}
	return yaml.Marshal(&document)
}

func textNodes(texts ...string) []*yaml.Node {
	nodes := make([]*yaml.Node, len(texts))
	for i, text := range texts {
		nodes[i] = &yaml.Node{}
		nodes[i].SetString(text)
	}
	return nodes
}

// findParentsByProfile points each VLAN whose base is found by MAC at that base's profile.
// nmstatectl leaves the name there, which no NIC may have.
func (n *Network) findParentsByProfile(keyfiles []Keyfile) {
	line := func(key, value string) *regexp.Regexp { return regexp.MustCompile("(?m)^" + key + "=" + value + "$") }
	for _, l := range n.links {
		if !l.matchedByMAC() {
			continue
		}
		mac := line("mac-address", "(?i:"+l.mac+")")
		i := slices.IndexFunc(keyfiles, func(k Keyfile) bool { return mac.MatchString(k.Content) })
		if i < 0 {
			continue
		}
		if id := line("uuid", "(.+)").FindStringSubmatch(keyfiles[i].Content); id != nil {
			parent := line("parent", regexp.QuoteMeta(l.name))
			for j := range keyfiles {
				keyfiles[j].Content = parent.ReplaceAllLiteralString(keyfiles[j].Content, "parent="+id[1])
			}
		}
	}
}
