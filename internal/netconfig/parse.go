package netconfig

import (
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/yamldoc"
)

// MaxBytes is the limit of a document. It is far above a real host's needs: a bond with 100 VLANs is 30 KiB.
const MaxBytes = 256 << 10

type (
	field   = yamldoc.Field
	mapping = yamldoc.Mapping
)

// Parse reads an nmstate document and reports all its problems. The Network is nil if any is an error.
// Aliases must have been written out, as installconfig does.
func Parse(nmstate []byte) (*Network, yamldoc.Problems) {
	refuse := func(message string) (*Network, yamldoc.Problems) {
		return nil, yamldoc.Problems{{Severity: finding.Error, Cause: yamldoc.Mistake, Message: message}}
	}
	if len(nmstate) > MaxBytes {
		return refuse("is larger than the limit of " + humanize.IBytes(MaxBytes))
	}
	var document yaml.Node
	if err := yaml.Unmarshal(nmstate, &document); err != nil {
		return refuse("is not YAML: " + err.Error())
	}
	top := &yaml.Node{Kind: yaml.MappingNode}
	if len(document.Content) > 0 {
		top = document.Content[0]
	}
	if hasAlias(top) {
		return refuse("has an alias that was not written out")
	}
	root := yamldoc.Root(top)
	network := Read(root)
	return network, root.Problems()
}

func hasAlias(node *yaml.Node) bool {
	return node.Kind == yaml.AliasNode || slices.ContainsFunc(node.Content, hasAlias)
}

// Read is Parse for a document inside another, to which it reports the problems.
// The result depends on the document alone, and never on which programs this machine has.
func Read(root field) *Network {
	before := root.CountErrors()
	documentSchema().check(root)
	p := &parser{Network: &Network{document: root.Node}, byName: map[string]*link{}}
	document := root.Mapping()
	document.Skip("description")
	interfaces := document.Get("interfaces")
	for _, item := range interfaces.List() {
		p.readLink(item)
	}
	p.connectLinks()
	p.readRoutes(p.configOf(document.Get("routes")))
	p.readDNS(p.configOf(document.Get("dns-resolver")))
	p.finish(document)
	if root.CountErrors() > before {
		return nil
	}
	if len(p.links) == 0 && len(p.untranslated) == 0 {
		root.Warnf("defines no interface, so every NIC uses DHCP; list the NICs under interfaces, or remove networkConfig")
	}
	return p.Network
}

// parser holds what is only needed while a Network is being read.
type parser struct {
	*Network
	byName map[string]*link
	// openVSwitchBridges are not links, as each may share its name with the interface that has its addresses.
	openVSwitchBridges []string
}

// configOf returns the wanted half of a section. `nmstatectl show` also prints the observed half.
func (p *parser) configOf(section field) field {
	halves := section.Mapping()
	config := halves.Get("config")
	if running := halves.Get("running"); running.IsSet() && !config.IsSet() {
		running.Warnf("only reports a state and sets nothing; put the settings under config")
	}
	return config
}

// finish leaves to nmstatectl the keys of a mapping that were not read, so that no setting is dropped.
// Those that nmstate doesn't know are errors already.
func (p *parser) finish(m *mapping) {
	for _, entry := range m.Rest() {
		if entry.IsSet() && !entry.Failed() {
			p.leaveToNmstatectl(entry.Field)
		}
	}
}

func (p *parser) leaveToNmstatectl(part field) {
	p.untranslated = append(p.untranslated, part)
	p.noteUntranslatedValues(yamldoc.Standalone(part.Node))
}

func (p *parser) noteUntranslatedValues(node *yaml.Node) {
	if mac, ok := yamldoc.ParseMAC(strings.TrimSpace(node.Value)); ok {
		p.untranslatedValues = append(p.untranslatedValues, mac)
	} else if node.Value != "" {
		p.untranslatedValues = append(p.untranslatedValues, node.Value)
	}
	for _, child := range node.Content {
		p.noteUntranslatedValues(child)
	}
}
