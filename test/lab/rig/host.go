package rig

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/metalstrap/metalstrap/test/lab"
)

// Object is a part of a YAML document.
type Object = map[string]any

// Host is a simulated server and its entry in the install-config. The entry's
// fields can be changed later, and take effect with Rig.WriteConfig.
type Host struct {
	// Spec is read when the rig starts Server. A Server that is set already is used as it is.
	Spec lab.Spec
	*lab.Server

	Name, Role string
	Driver     string // the scheme of the BMC's address
	Hints      Object // rootDeviceHints; nil leaves them out
	Extra      Object // more keys of the entry, such as bootMode or networkConfig

	// These default to what is true of the server.
	Address, Password, MAC string
}

// HintedDisk is the disk that NewHost's hints name. An agent without hints would pick the other.
const HintedDisk = 1

// NewHost describes a healthy host with virtual media, a password of its own,
// and a hint that names its second disk. index must be unique in the rig.
func NewHost(name, role string, index int) *Host {
	spec := lab.NewSpec(name, index)
	spec.BMC.Password = "bmc-" + rand.Text()
	return &Host{
		Spec: spec, Name: name, Role: role, Driver: "redfish-virtualmedia",
		Hints: Object{"deviceName": spec.Disks[HintedDisk].Name},
	}
}

// Hosts describes masters m0, m1, ... and workers w0, w1, ...
func Hosts(masters, workers int) []*Host {
	var hosts []*Host
	for i := range masters {
		hosts = append(hosts, NewHost(fmt.Sprint("m", i), "master", i))
	}
	for i := range workers {
		hosts = append(hosts, NewHost(fmt.Sprint("w", i), "worker", masters+i))
	}
	return hosts
}

// Host returns the host of that name, or nil.
func (r *Rig) Host(name string) *Host {
	if i := slices.IndexFunc(r.Hosts, func(h *Host) bool { return h.Name == name }); i >= 0 {
		return r.Hosts[i]
	}
	return nil
}

func (r *Rig) startServers() (err error) {
	for _, h := range r.Hosts {
		if h.Server != nil {
			continue
		}
		if h.Spec.DNS == nil {
			h.Spec.DNS = r.records()
		}
		h.Spec.Architecture = cmp.Or(h.Spec.Architecture, r.ISO.Architecture)
		if h.Server, err = lab.Start(h.Spec); err != nil {
			return err
		}
		r.onClose(h.Close)
	}
	return nil
}

// records are those that the config's cluster needs in the site's DNS.
func (r *Rig) records() map[string]string {
	const domain = ClusterName + ".test"
	return map[string]string{"api." + domain: r.VIP, "*.apps." + domain: netip.MustParseAddr(r.VIP).Next().String()}
}

func (h *Host) entry() Object {
	access := h.BMC.Options()
	bmc := Object{
		"address":  cmp.Or(h.Address, h.Port.Address(h.Driver)),
		"username": access.Username,
		"password": cmp.Or(h.Password, access.Password),
	}
	entry := Object{"name": h.Name, "role": h.Role, "bootMACAddress": cmp.Or(h.MAC, h.BootMAC()), "bmc": bmc}
	if h.Hints != nil {
		entry["rootDeviceHints"] = h.Hints
	}
	maps.Copy(entry, h.Extra)
	return entry
}
