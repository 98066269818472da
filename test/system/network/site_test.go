//go:build system

package network

import (
	"fmt"
	"net"
	"net/netip"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/ipmi"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/netns"
	"github.com/metalstrap/metalstrap/test/lab/pxe"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// subnet is a network's prefix as far as a host's number, and its length.
type subnet struct{ prefix, bits string }

func machineV4() subnet      { return subnet{"192.0.2.", "24"} }
func machineV6() subnet      { return subnet{"2001:db8:1::", "64"} }
func provisioningV4() subnet { return subnet{"198.51.100.", "24"} }
func provisioningV6() subnet { return subnet{"2001:db8:2::", "64"} }

func (s subnet) ip(number int) string   { return fmt.Sprint(s.prefix, number) }
func (s subnet) cidr(number int) string { return s.ip(number) + "/" + s.bits }
func (s subnet) is6() bool              { return netip.MustParseAddr(s.ip(1)).Is6() }

// Numbers on the machine network.
const (
	bmcNumber     = 4
	vipNumber     = 5
	ingressNumber = 6
	firstServer   = 20
)

// site is a rack with two switches. The daemon and the BMCs are in the test's namespace, and each
// server is in one of its own, with its first NIC on the provisioning switch.
type site struct {
	t            *testing.T
	mode         string
	provisioning subnet
	machine      []subnet
	hosts        []*rig.Host
	firmware     map[string]*pxe.Firmware
}

// newSite leaves the provisioning NIC without an address, and the VIP not yet ours.
func newSite(t *testing.T, mode string, provisioning subnet, machine ...subnet) *site {
	netns.Bridge(t, "machine")
	for _, network := range machine {
		netns.IP(t, netns.AddAddress("machine", network.cidr(bmcNumber)))
	}
	netns.Bridge(t, "provisioning")
	netns.IP(t, "link set dev provisioning address "+bootstrapMAC)
	return &site{t: t, mode: mode, provisioning: provisioning, machine: machine, firmware: map[string]*pxe.Firmware{}}
}

func (s *site) takeVIPs() {
	for _, network := range s.machine {
		netns.IP(s.t, netns.AddAddress("machine", network.cidr(vipNumber)))
	}
}

// add racks a server whose NICs have the site's first family. Its name's first letter gives its role.
func (s *site) add(name, scheme string, edits ...func(*rig.Host)) *rig.Host {
	return s.addOn(s.machine[0], name, scheme, edits...)
}

func (s *site) addOn(network subnet, name, scheme string, edits ...func(*rig.Host)) *rig.Host {
	t, index := s.t, len(s.hosts)
	h := rig.NewHost(name, map[byte]string{'m': "master", 'w': "worker"}[name[0]], index)
	space := netns.New(t)
	isIPv6 := s.provisioning != subnet{} && s.provisioning.is6()
	firmware := &pxe.Firmware{NIC: pxe.NIC{Namespace: space, Name: name + "-boot", IPv6: isIPv6}}
	space.Plug(t, "provisioning", firmware.Name, h.Spec.NICs[0].MAC)
	space.Plug(t, "machine", name+"-machine", h.Spec.NICs[1].MAC)
	must.Succeed(t, space.IP(netns.AddAddress(name+"-machine", network.cidr(firstServer+index))))
	h.Driver, h.Spec.PXE, h.Spec.Dial = scheme, firmware.Boot, space.DialContext
	h.Spec.AgentAddress = net.JoinHostPort(network.ip(firstServer+index), "9999")
	h.Spec.BMCAddress = net.JoinHostPort(network.ip(bmcNumber), "0")
	h.Spec.Listen = func(network, address string) (listener net.Listener, err error) {
		err = space.Do(func() (err error) {
			listener, err = net.Listen(network, address)
			return err
		})
		return listener, err
	}
	if network.is6() {
		h.Spec.NICs[0].IPv4, h.Spec.NICs[1].IPv6 = "", network.ip(firstServer+index)
	}
	for _, edit := range edits {
		edit(h)
	}
	if scheme == "ipmi" {
		startWithIPMI(t, h, network.ip(bmcNumber))
	}
	s.hosts, s.firmware[name] = append(s.hosts, h), firmware
	return h
}

func startWithIPMI(t *testing.T, h *rig.Host, ip string) {
	const longestPassword = 16
	h.Spec.BMC.Password = h.Spec.BMC.Password[:longestPassword]
	var err error
	if h.Server, err = lab.Start(h.Spec); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(h.Close)
	h.Address = ipmi.Start(t, h.Server, ip, h.BMC.Options().Username, h.Spec.BMC.Password)
}

func legacy(h *rig.Host) {
	h.Extra, h.Spec.BMC.BootModes = rig.Object{"bootMode": "legacy"}, []string{"Legacy"}
}

func (s *site) rig() *rig.Test {
	return rig.ForTest(s.t, rig.Options{Hosts: s.hosts, VIP: s.machine[0].ip(vipNumber), Edit: s.describe})
}

func (s *site) describe(config rig.Object) {
	var networks []rig.Object
	var api, ingress []string
	for _, network := range s.machine {
		networks = append(networks, rig.Object{"cidr": network.cidr(0)})
		api, ingress = append(api, network.ip(vipNumber)), append(ingress, network.ip(ingressNumber))
	}
	config["networking"] = rig.Object{"machineNetwork": networks}
	platform := rig.Platform(config)
	platform["apiVIPs"], platform["ingressVIPs"], platform["provisioningNetwork"] = api, ingress, s.mode
	if s.mode != "Disabled" {
		platform["provisioningNetworkCIDR"], platform["provisioningMACAddress"] = s.provisioning.cidr(0), bootstrapMAC
	}
}

// finish expects each master to be installed by the one agent that it booted.
func (s *site) finish(r *rig.Test) {
	s.t.Helper()
	r.AwaitDone()
	r.ExpectInstalled()
	for _, h := range s.hosts {
		if boots := h.History().LiveBoots(); h.Role == "master" && boots != 1 {
			s.t.Errorf("%s booted the agent %d times", h.Name, boots)
		}
	}
}
