package netconfig

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// maxBytes is far above a real host's needs: a bond with 100 VLANs is 30 KiB.
const maxBytes = 256 << 10

// Parse reads an nmstate document and reports all its problems. The Network is nil if any is an error.
// Aliases and merge keys must have been written out, as installconfig does.
func Parse(nmstate []byte) (*Network, []Problem) {
	if len(nmstate) > maxBytes {
		return nil, []Problem{{Message: fmt.Sprintf("is larger than the limit of %d KiB", maxBytes>>10)}}
	}
	var document yaml.Node
	if err := yaml.Unmarshal(nmstate, &document); err != nil {
		return nil, []Problem{{Message: "is not YAML: " + err.Error()}}
	}
	p := &parser{byName: map[string]*link{}}
	root := value{parser: p}
	if len(document.Content) > 0 {
		root = p.valueAt("", document.Content[0])
	}
	p.readDocument(root)
	network := &Network{links: p.links, untranslatedMACs: p.untranslatedMACs}
	if p.leaveToNmstatectl() {
		network.forNmstatectl = nmstate
	}
	if slices.ContainsFunc(p.problems, func(problem Problem) bool { return !problem.Warning }) {
		return nil, p.problems
	}
	return network, p.problems
}

type parser struct {
	links    []*link
	byName   map[string]*link
	problems []Problem

	untranslatedMACs []string
}

func (p *parser) readDocument(root value) {
	document := root.mapping()
	document.skip("description")
	for _, item := range document.get("interfaces").list() {
		p.readLink(item)
	}
	p.connectLinks()
	p.readRoutes(configOf(document.get("routes")))
	p.readDNS(configOf(document.get("dns-resolver")))
	document.finish()
	if len(p.problems) == 0 && len(p.links) == 0 {
		p.warnf("", "defines no interface, so every NIC uses DHCP; list the NICs under interfaces, or remove networkConfig")
	}
}

// configOf returns the wanted half of a section. `nmstatectl show` also prints the observed half.
func configOf(section value) value {
	halves := section.mapping()
	config := halves.get("config")
	if running := halves.get("running"); running.isSet() && !config.isSet() {
		running.warnf("only reports a state and sets nothing; put the settings under config")
	}
	halves.finish()
	return config
}

func (p *parser) errorf(path, format string, args ...any) {
	p.problems = append(p.problems, Problem{Path: path, Message: fmt.Sprintf(format, args...)})
}

func (p *parser) warnf(path, format string, args ...any) {
	p.problems = append(p.problems, Problem{Path: path, Warning: true, Message: fmt.Sprintf(format, args...)})
}

func (p *parser) untranslatedf(path, format string, args ...any) {
	p.problems = append(p.problems, Problem{Path: path, Untranslated: true, Message: fmt.Sprintf(format, args...)})
}
