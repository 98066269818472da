package journal

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/metalstrap/metalstrap/internal/host"
)

// State is the journal's content. It holds no secret.
type State struct {
	Cluster Cluster `json:"cluster"`
	// InstallID marks this install's nodes in Ironic. It is empty in a new journal until that is opened.
	InstallID string            `json:"installID"`
	Hosts     map[host.ID]Entry `json:"hosts"`
	// SiteIronic is the URL of the running Ironic that has our nodes, if we don't start our own.
	SiteIronic string `json:"siteIronic,omitempty"`
	// IronicStopped is recorded once Ironic and DHCP have stopped, and before the cluster is given any host.
	// From then on no host is ours to install.
	IronicStopped bool `json:"letGo,omitempty"`
	HandedOff     bool `json:"handedOff,omitempty"`
	// Spares holds the BMC addresses of the workers that the cluster was given to install.
	Spares []string `json:"spares,omitempty"`
	// HeldBy names the bootstrap VM that resumed from this journal, and so may have installed more than it says.
	HeldBy string `json:"heldBy,omitempty"`
	// HadBootstrap means that a bootstrap machine has, or may have, run for this install.
	HadBootstrap bool `json:"hadBootstrap,omitempty"`
	// GuardWaived means that the user has agreed to install hosts that a running cluster lists, with --reinstall
	// or --forget. Without it, each run asks the cluster about the hosts that this install has not booted.
	GuardWaived bool `json:"guardWaived,omitempty"`
	// Replaced is what is left of the journals that --reinstall set aside.
	Replaced Replaced `json:"replaced,omitzero"`
}

// AddSpares notes that the cluster is given these hosts, but for those that we have installed.
func (s *State) AddSpares(hosts []host.Host) {
	spares := slices.Clone(s.Spares)
	for _, h := range hosts {
		if !h.Install {
			spares = append(spares, h.BMC.Address.Text)
		}
	}
	s.Spares = distinct(spares)
}

// Cluster tells one cluster's state from another's.
type Cluster struct {
	Name       string `json:"name"`
	BaseDomain string `json:"baseDomain"`
	InfraID    string `json:"infraID"`
}

func (c Cluster) String() string { return fmt.Sprintf("%s.%s (%s)", c.Name, c.BaseDomain, c.InfraID) }

// Entry is one host's record and history.
type Entry struct {
	host.Record
	Phase    host.Phase    `json:"phase,omitempty"`
	Since    time.Time     `json:"since,omitzero"`
	Timeline host.Timeline `json:"timeline,omitempty"`
}

// MACs returns the host's boot MAC, and those of the NICs in its inventory.
func (e Entry) MACs() []string {
	macs := []string{e.BootMAC}
	if e.Inventory != nil {
		for _, nic := range e.Inventory.NICs {
			macs = append(macs, nic.MAC)
		}
	}
	return slices.DeleteFunc(macs, func(mac string) bool { return mac == "" })
}

// describes reports whether the entry is that of a configured host, which may be listed under any of its NICs.
func (e Entry) describes(h host.Host) bool {
	if h.BootMAC == "" {
		return e.BMC == h.BMC.Address.Text
	}
	return slices.Contains(e.MACs(), h.BootMAC)
}

// Find returns the entry of a host as the config has it, which has no ID yet.
// If there are several, it prefers one whose install has begun.
func (s State) Find(h host.Host) (entry Entry, found bool) {
	for _, candidate := range s.Entries() {
		if candidate.describes(h) && (!found || candidate.Begun()) {
			entry, found = candidate, true
		}
	}
	return entry, found
}

// Entries returns the hosts in the order of their IDs.
func (s State) Entries() []Entry {
	var entries []Entry
	for _, id := range slices.Sorted(maps.Keys(s.Hosts)) {
		entries = append(entries, s.Hosts[id])
	}
	return entries
}

// clone returns a copy whose maps and lists can be changed. The entries themselves are never changed in place.
func (s State) clone() State {
	hosts := make(map[host.ID]Entry, len(s.Hosts))
	maps.Copy(hosts, s.Hosts)
	s.Hosts = hosts
	s.Replaced.Installs = slices.Clone(s.Replaced.Installs)
	return s
}

// Replaced lists the servers and the installs that --reinstall took over.
type Replaced struct {
	// BootMACs and BMCs are those of the hosts that an earlier journal had booted, or had given to its cluster.
	BootMACs []string  `json:"bootMACAddresses,omitempty"`
	BMCs     []string  `json:"bmcs,omitempty"`
	Installs []Install `json:"installs,omitempty"`
}

// Install is an earlier install.
type Install struct {
	InstallID string `json:"installID"`
	// SiteIronic is the URL of a running Ironic that may still have its nodes. Clear it once they are removed.
	SiteIronic string `json:"siteIronic,omitempty"`
}

// Has reports whether a server was booted by a replaced install, and so is ours even if it is powered on.
// listedMACs are those that its BMC lists. The config's boot MAC is no proof, as bmc.address may be mistyped.
func (r Replaced) Has(bmcAddress string, listedMACs ...string) bool {
	return slices.Contains(r.BMCs, bmcAddress) ||
		slices.ContainsFunc(listedMACs, func(mac string) bool { return slices.Contains(r.BootMACs, mac) })
}

// HasInstall reports whether the install with this ID was replaced.
func (r Replaced) HasInstall(id string) bool {
	return slices.ContainsFunc(r.Installs, func(install Install) bool { return install.InstallID == id })
}

// add takes in an old journal, with all that it had replaced itself.
func (r *Replaced) add(old State) {
	macs, bmcs := slices.Concat(r.BootMACs, old.Replaced.BootMACs), slices.Concat(r.BMCs, old.Replaced.BMCs, old.Spares)
	for _, entry := range old.Hosts {
		if entry.Booted() {
			macs, bmcs = append(macs, entry.BootMAC), append(bmcs, entry.BootedBMC())
		}
	}
	r.BootMACs, r.BMCs = distinct(macs), distinct(bmcs)

	latest := Install{InstallID: old.InstallID}
	if !old.IronicStopped {
		latest.SiteIronic = old.SiteIronic
	}
	for _, install := range slices.Concat(old.Replaced.Installs, []Install{latest}) {
		if !r.HasInstall(install.InstallID) {
			r.Installs = append(r.Installs, install)
		}
	}
}

func distinct(values []string) []string {
	slices.Sort(values)
	return slices.DeleteFunc(slices.Compact(values), func(value string) bool { return value == "" })
}
