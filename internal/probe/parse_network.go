package probe

import (
	"cmp"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// rawLink is an entry of `ip -json -details address`.
type rawLink struct {
	Name  string `json:"ifname"`
	Type  string `json:"link_type"`
	Flags []string
	// PermAddr is there only if it differs from Address.
	Address, PermAddr string
	Master            string
	LinkInfo          struct {
		Kind     string `json:"info_kind"`
		PortKind string `json:"info_slave_kind"`
		PortData struct {
			MIIStatus string `json:"mii_status"`
			// PermHWAddr is the MAC that the port had when it joined its bond.
			PermHWAddr string `json:"perm_hwaddr"`
		} `json:"info_slave_data"`
	}
	Addresses []struct {
		Local, Scope string
		PrefixLen    int
		DADFailed    bool
	} `json:"addr_info"`
}

// rawRoute is an entry of `ip -json route`. A route with several gateways has NextHops.
type rawRoute struct {
	Type, Gateway string
	NextHops      []struct{ Gateway string }
}

type rawClaim struct {
	Address string
	Output  string // from arping
}

type rawLookup struct {
	Name   string
	Output string // from getent
}

type rawPing struct {
	Address, MAC string
	Answers      bool
	LostSize     int
}

// arpReply finds the MAC in arping's "Unicast reply from 192.0.2.1 [52:54:00:00:00:01]".
var arpReply = regexp.MustCompile(`reply from \S+ \[([0-9A-Fa-f:]{17})\]`)

func (raw rawReport) addNetwork(report *Report) {
	for _, link := range raw.Links {
		if link.Type != "loopback" {
			report.Links = append(report.Links, link.link())
		}
	}
	for _, route := range raw.Routes {
		report.DefaultRoutes = append(report.DefaultRoutes, route.routes()...)
	}
	for _, claim := range raw.Claims {
		var macs []string
		for _, reply := range arpReply.FindAllStringSubmatch(claim.Output, -1) {
			macs = append(macs, mac(reply[1]))
		}
		report.Claims = append(report.Claims, Claim{Address: address(claim.Address), MACs: distinct(macs...)})
	}
	for _, lookup := range raw.Lookups {
		report.Lookups = append(report.Lookups, lookup.lookup())
	}
	for _, endpoint := range raw.Endpoints {
		endpoint.Address = printableUpTo(maxNameLength, endpoint.Address)
		report.Endpoints = append(report.Endpoints, endpoint)
	}
	for _, ping := range raw.Pings {
		report.Pings = append(report.Pings, Ping{
			Address: address(ping.Address), Answers: ping.Answers, MAC: mac(ping.MAC), LostSize: ping.LostSize,
		})
	}
}

// maxNameLength has room for the longest DNS name and a port.
const maxNameLength = 260

func (raw rawLink) link() Link {
	link := Link{Name: printable(raw.Name), MAC: mac(raw.Address), HasCarrier: slices.Contains(raw.Flags, "LOWER_UP")}
	port := raw.LinkInfo.PortData
	if raw.LinkInfo.Kind == "" {
		link.PermanentMAC = mac(cmp.Or(raw.PermAddr, port.PermHWAddr, raw.Address))
	}
	if raw.LinkInfo.PortKind == "bond" {
		link.Bond = printable(raw.Master)
		link.HasCarrier = link.HasCarrier && port.MIIStatus != "DOWN"
	}
	for _, entry := range raw.Addresses {
		prefix := netip.PrefixFrom(address(entry.Local), entry.PrefixLen)
		switch {
		case !prefix.IsValid() || entry.Scope != "global":
		case entry.DADFailed:
			link.Duplicates = append(link.Duplicates, prefix.Addr())
		default:
			link.Addresses = append(link.Addresses, prefix)
		}
	}
	return link
}

func (raw rawRoute) routes() []Route {
	// Only a route that drops packets, such as a blackhole, shows its type.
	if raw.Type != "" {
		return nil
	}
	if len(raw.NextHops) == 0 {
		return []Route{{Gateway: address(raw.Gateway)}}
	}
	var routes []Route
	for _, hop := range raw.NextHops {
		routes = append(routes, Route{Gateway: address(hop.Gateway)})
	}
	return routes
}

func (raw rawLookup) lookup() Lookup {
	lookup := Lookup{Name: printableUpTo(maxNameLength, raw.Name)}
	for word := range strings.FieldsSeq(raw.Output) {
		if found := address(word); found.IsValid() {
			lookup.Addresses = append(lookup.Addresses, found)
		}
	}
	slices.SortFunc(lookup.Addresses, netip.Addr.Compare)
	lookup.Addresses = slices.Compact(lookup.Addresses)
	return lookup
}

// address drops the zone, which could hold any text. It returns the zero Addr for what is no address.
func address(text string) netip.Addr {
	parsed, _ := netip.ParseAddr(text)
	return parsed.WithZone("")
}

// mac returns an Ethernet address in lower case with colons, or "" for anything else.
func mac(text string) string {
	parsed, err := net.ParseMAC(text)
	if err != nil || len(parsed) != 6 || parsed.String() == "00:00:00:00:00:00" {
		return ""
	}
	return parsed.String()
}
