//go:build system

package network

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// withNIC gives a host a networkConfig with one DHCP interface, under a name that no lab server uses.
func withNIC(mac func(*rig.Host) string) func(*rig.Host) {
	return func(h *rig.Host) {
		h.Extra = rig.Object{"networkConfig": rig.Object{"interfaces": []rig.Object{{
			"name": "enp1s0", "type": "ethernet", "mac-address": mac(h), "ipv4": rig.Object{"enabled": true, "dhcp": true},
		}}}}
	}
}

func bmcOn(network subnet) func(*rig.Host) {
	return func(h *rig.Host) { h.Spec.BMCAddress = net.JoinHostPort(network.ip(bmcNumber), "0") }
}

func secondMAC(h *rig.Host) string { return h.Spec.NICs[1].MAC }

func TestPromise8ARenamedNICIsFineAndAMissingOneBlocks(t *testing.T) {
	t.Parallel()
	rig.Isolated(t, func(t *testing.T) {
		s := newSite(t, "Disabled", subnet{}, machineV4())
		s.takeVIPs()
		renamed := s.add("m0", "redfish-virtualmedia", withNIC(secondMAC))
		missing := s.add("m1", "redfish-virtualmedia", withNIC(func(*rig.Host) string { return "52:54:00:ee:ee:ee" }))
		s.add("m2", "redfish-virtualmedia")
		r := s.rig()
		r.Serve()
		r.AwaitHost(renamed.Name, "deployed")
		why := r.AwaitHost(missing.Name, "blocked").Error
		must.Contain(t, why, "no NIC has the MAC 52:54:00:ee:ee:ee", "eno2", secondMAC(missing), "mac-address:")
		if writes := missing.History().Writes; len(writes) > 0 {
			t.Errorf("the blocked host's disks were written: %v", writes)
		}
		keyfile := renamed.History().Boots[0].Files["etc/coreos-firstboot-network/enp1s0.nmconnection"]
		must.Contain(t, string(keyfile), "\nmac-address="+secondMAC(renamed))

		withNIC(secondMAC)(missing)
		r.Must(r.WriteConfig())
		r.Run("retry", missing.Name).Expect(t, 0)
		r.AwaitDone()
		r.ExpectInstalled()
	})
}

func TestDualStackWithHTTPSMediaAndALateVIP(t *testing.T) {
	t.Parallel()
	rig.Isolated(t, func(t *testing.T) {
		s := newSite(t, "Disabled", subnet{}, machineV4(), machineV6())
		// In these two, the NICs have only one family, and the BMC only the other.
		h := s.addOn(machineV4(), "m0", "redfish-virtualmedia", bmcOn(machineV6()))
		reversed := s.addOn(machineV6(), "m1", "redfish-virtualmedia", bmcOn(machineV4()), func(h *rig.Host) {
			h.Extra = rig.Object{"networkConfig": rig.Object{"interfaces": []rig.Object{{
				"name": "eno2", "ipv6": rig.Object{"enabled": true, "dhcp": true},
			}}}}
		})
		secure := s.add("m2", "redfish-virtualmedia", func(h *rig.Host) {
			h.Extra = rig.Object{"bootMode": "UEFISecureBoot"}
		})
		r := s.rig()
		r.Serve("--virtual-media-https")
		r.AwaitStatus("the host to be ready but for the VIP", func(status rig.Status) bool {
			m0 := status.Host(h.Name)
			return strings.Contains(m0.WaitingFor, "the API VIP") && strings.Contains(m0.JSON, "bmc-verified")
		})
		for _, h := range s.hosts {
			if boots := h.History().Boots; len(boots) > 0 {
				t.Fatalf("%s was powered on before the VIP came: %v", h.Name, boots)
			}
		}
		s.takeVIPs()
		s.finish(r)
		must.Contain(t, h.Console(), fmt.Sprintf("https://[%s]:%d/", machineV6().ip(vipNumber), r.Ports.MediaTLS))
		must.Contain(t, reversed.Console(), fmt.Sprintf("https://%s:%d/", machineV4().ip(vipNumber), r.Ports.MediaTLS))
		must.Contain(t, secure.Console(), `"SecureBootEnable": true`)
	})
}
