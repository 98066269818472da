// Package probe is what metalstrap and the probe in a host's live system say to each other.
// The probe looks at the disks and the network before the agent starts, and judges nothing.
package probe

import (
	"net/netip"
	"slices"
	"time"
)

// Path is where the probe posts a report and gets a Request, under the host's own agent URL.
const Path = "/probe"

// Report is what the probe found in one boot. It is stored in the install journal.
// A list is empty if the probe could not get that fact in time. All text is printable and bounded.
type Report struct {
	// BootID is the kernel's. The names of disks and NICs hold only for that boot.
	BootID string `json:"bootID"`
	// Sequence counts the Requests that the probe has carried out in this boot.
	Sequence int `json:"sequence,omitempty"`
	// Time is when the report was sent, by the clock that the host booted with.
	Time time.Time `json:"time,omitzero"`
	// HasTimeServer means that a time server has answered the host.
	HasTimeServer bool `json:"hasTimeServer,omitempty"`

	Disks []Disk `json:"disks,omitempty"`
	// WipeError says why the last Request's disks were not all wiped.
	WipeError string `json:"wipeError,omitempty"`

	Links []Link `json:"links,omitempty"`
	// DefaultRoutes is meaningful only if there are Links.
	DefaultRoutes []Route    `json:"defaultRoutes,omitempty"`
	Claims        []Claim    `json:"claims,omitempty"`
	Lookups       []Lookup   `json:"lookups,omitempty"`
	Endpoints     []Endpoint `json:"endpoints,omitempty"`
	Pings         []Ping     `json:"pings,omitempty"`
}

// Link is a network interface.
type Link struct {
	Name string `json:"name"`
	// MAC is the one in use, which networkConfig or a bond may have assigned.
	MAC string `json:"mac,omitempty"`
	// PermanentMAC is the NIC's own. Bonds, VLANs and bridges have none.
	PermanentMAC string `json:"permanentMAC,omitempty"`
	HasCarrier   bool   `json:"hasCarrier,omitempty"`
	// Bond is the name of the bond that it is a port of.
	Bond      string         `json:"bond,omitempty"`
	Addresses []netip.Prefix `json:"addresses,omitempty"`
	// Duplicates are the IPv6 addresses that the kernel gave up because another machine has them.
	Duplicates []netip.Addr `json:"duplicates,omitempty"`
}

// Route is a default route. One without a gateway leads straight out of a link.
type Route struct {
	Gateway netip.Addr `json:"gateway,omitzero"`
}

// Claim lists the MACs that answered an ARP probe for one of the host's static IPv4 addresses.
type Claim struct {
	Address netip.Addr `json:"address"`
	MACs    []string   `json:"macs,omitempty"`
}

// Lookup is what a name resolves to on the host.
type Lookup struct {
	Name      string       `json:"name"`
	Addresses []netip.Addr `json:"addresses,omitempty"`
}

// Endpoint is the result of a TCP connection to HOST:PORT.
type Endpoint struct {
	Address   string `json:"address"`
	Reachable bool   `json:"reachable,omitempty"`
}

// Ping is the result of pinging a gateway, a VIP or another host.
type Ping struct {
	Address netip.Addr `json:"address"`
	Answers bool       `json:"answers,omitempty"`
	// MAC is set if the address is on a link of the host's, and answers ARP or neighbour discovery.
	MAC string `json:"mac,omitempty"`
	// LostSize is the link's MTU, if small packets pass and one of that size doesn't.
	LostSize int `json:"lostSize,omitempty"`
}

// PermanentMACs returns the NICs' own MACs, in lower case with colons. A nil report has none.
func (r *Report) PermanentMACs() []string {
	if r == nil {
		return nil
	}
	var macs []string
	for _, link := range r.Links {
		if link.PermanentMAC != "" {
			macs = append(macs, link.PermanentMAC)
		}
	}
	slices.Sort(macs)
	return slices.Compact(macs)
}

// Addresses returns the host's working global addresses. A nil report has none.
func (r *Report) Addresses() []netip.Addr {
	if r == nil {
		return nil
	}
	var addresses []netip.Addr
	for _, link := range r.Links {
		for _, prefix := range link.Addresses {
			addresses = append(addresses, prefix.Addr())
		}
	}
	return addresses
}
