package installconfig

import (
	"bytes"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/metalstrap/metalstrap/internal/netconfig"
)

// maxLocated bounds the search for lines. Later problems get the line of networkConfig itself.
const maxLocated = 200

// readNetworkConfig runs once roles are assigned: the cluster, not metalstrap, translates a worker's.
func (r *reader) readNetworkConfig(e *entry) {
	f := e.at.get("networkConfig")
	if e.NetworkConfig = nmstateText(f); e.NetworkConfig == nil {
		return
	}
	network, problems := netconfig.Parse(e.NetworkConfig)
	for i, problem := range problems {
		at := field{f.report, f.node, f.path + "." + problem.Path, f.line}
		if i < maxLocated {
			at = f.descend(problem.Path)
		}
		switch {
		case slices.Contains(hostKeys(), problem.Path):
			at.errorf("belongs %s; correct its indentation", homeOf(problem.Path))
		case !e.Install && problem.Untranslated:
			at.warnf("not checked, as metalstrap doesn't know this part of nmstate; the cluster translates it for a worker, so check its spelling")
		case problem.Warning:
			at.warnf("%s", problem.Message)
		default:
			at.add(Error, problem.Message)
		}
	}
	if network == nil {
		return
	}
	r.checkAddresses(f, network)
	if e.Install {
		r.checkOnMachineNetwork(f, network)
	} else if !e.at.get("role").failed() {
		checkWorkerMACs(f, network)
	}
}

func checkWorkerMACs(f field, network *netconfig.Network) {
	for _, path := range network.UnidentifiedMACs() {
		f.descend(path).warnf("the cluster installs this worker with plain nmstate, which finds the NIC by its name and overwrites its MAC with this one; add identifier: mac-address")
	}
}

// checkOnMachineNetwork only warns, since a NIC that the document leaves out may get there by DHCP.
func (r *reader) checkOnMachineNetwork(f field, network *netconfig.Network) {
	var strays []netconfig.StaticAddress
	for _, address := range network.StaticAddresses() {
		ip := address.Prefix.Addr()
		if ip.IsLoopback() || r.machineNetworkOf(ip).IsValid() {
			return
		}
		if slices.ContainsFunc(r.MachineNetworks, func(n netip.Prefix) bool { return n.Addr().Is4() == ip.Is4() }) {
			strays = append(strays, address)
		}
	}
	if len(strays) > 0 && !network.HasDynamicAddress() {
		f.descend(strays[0].Path).warnf("%s is outside the machine networks %v, and the host is given no address in them; correct it, unless another NIC gets one by DHCP",
			strays[0].Prefix.Addr(), r.MachineNetworks)
	}
}

func (r *reader) checkAddresses(f field, network *netconfig.Network) {
	for _, address := range network.StaticAddresses() {
		if ip := address.Prefix.Addr(); !ip.IsLinkLocalUnicast() {
			r.claim(f.descend(address.Path), ip)
		}
	}
	reachable := func(vip netip.Addr) bool { return vip.IsLoopback() || network.HasFamilyOf(vip) }
	if len(r.APIVIPs) > 0 && !slices.ContainsFunc(r.APIVIPs, reachable) {
		f.warnf("gives no interface an address of the same IP family as the API VIP %s; add one, unless another NIC gets it by DHCP", r.APIVIPs[0])
	}
}

// descend follows a path such as interfaces[0].mtu, and takes the line of the last step that exists.
func (f field) descend(path string) field {
	if path == "" {
		return f
	}
	f.path += "." + path
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		var place, next *yaml.Node
		if i, err := strconv.Atoi(step); err == nil && f.node.Kind == yaml.SequenceNode && i >= 0 && i < len(f.node.Content) {
			place, next = f.node.Content[i], f.node.Content[i]
		} else if f.node.Kind == yaml.MappingNode {
			for pair := range slices.Chunk(pairs(f.node), 2) {
				if pair[0].Value == step {
					place, next = pair[0], pair[1]
				}
			}
		}
		if place == nil {
			break
		}
		f.node, f.line = resolve(next), place.Line
	}
	return f
}

// nmstateText returns the document as YAML that stands alone.
func nmstateText(f field) []byte {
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
	if countValues(f.node) > maxNetworkValues {
		f.errorf("has more than the limit of %d keys and values; is other text indented under it?", maxNetworkValues)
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
