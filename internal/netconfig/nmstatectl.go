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

	"github.com/metalstrap/metalstrap/internal/yamldoc"
)

// FindNmstatectl fails if this machine can't translate a Network that has untranslated parts.
func FindNmstatectl() error {
	if _, err := exec.LookPath("nmstatectl"); err != nil {
		return errors.New("only nmstatectl can translate this part of the networkConfig, and it is not on this " +
			"machine's PATH; install the package nmstate, or run metalstrap in the bootstrap VM, whose RHCOS has it")
	}
	return nil
}

func (n *Network) keyfilesFromNmstatectl() ([]Keyfile, error) {
	if err := FindNmstatectl(); err != nil {
		return nil, fmt.Errorf("%s: %w", n.untranslated[0].Path, err)
	}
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
	document := yamldoc.Standalone(n.document)
	for _, item := range yamldoc.Root(document).Mapping().Get("interfaces").List() {
		m := item.Mapping()
		i := slices.IndexFunc(n.links, func(l *link) bool { return strings.HasSuffix(l.at.Path, item.Path) })
		if i < 0 || n.links[i].mac == "" {
			continue
		}
		content := textNodes("mac-address", n.links[i].mac)
		if n.links[i].matchedByMAC() {
			content = append(content, textNodes("identifier", "mac-address")...)
		}
		m.Skip("identifier", "mac-address", "copy-mac-from")
		for _, entry := range m.Rest() {
			content = append(content, textNodes(entry.Key)[0], entry.Node)
		}
		item.Node.Content = content
	}
	return yaml.Marshal(document)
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
