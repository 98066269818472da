//go:build system

package network

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/netns"
	"github.com/metalstrap/metalstrap/test/lab/pxe"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestInstallOverIPMIAndPXE(t *testing.T) {
	t.Parallel()
	rig.Isolated(t, func(t *testing.T) {
		s := newSite(t, "Managed", provisioningV4(), machineV4())
		s.takeVIPs()
		s.add("m0", "ipmi")
		s.add("m1", "ipmi", legacy)
		last := s.add("m2", "redfish")
		worker := s.add("w0", "ipmi")
		r := s.rig()
		last.SetFaults(lab.Faults{HoldsInstall: true})
		r.Serve()
		r.Await("a lease", func() bool { return len(s.firmware["m0"].Leases()) > 0 })
		mustGetNoLease(t, s.firmware["w0"].NIC)
		r.Await("dnsmasq to have heard the worker", func() bool {
			log, _ := os.ReadFile(filepath.Join(r.StateDir, "dnsmasq.log"))
			return strings.Contains(string(log), worker.BootMAC()+" ignored")
		})
		last.SetFaults(lab.Faults{})
		s.finish(r)

		must.Contain(t, s.firmware["m0"].Leases()[0].BootURL, ".efi")
		must.Contain(t, s.firmware["m1"].Leases()[0].BootURL, ".kpxe")
		status, err := r.Status()
		r.Must(err)
		must.Contain(t, status.Host("m0").JSON, "dhcp-lease", "boot-script")
		if children := r.Children(); len(children) > 0 {
			t.Errorf("after the hand-off, these still run: %v", children)
		}
		mustGetNoLease(t, s.firmware["m0"].NIC)

		// IPMI lists no MACs, so only the servers that the journal knows can be proven.
		r.Daemon().Stop()
		r.Must(worker.BMC.PowerOn())
		r.Run("destroy", "--yes").Expect(t, 1, "\nw0: its BMC lists no NICs")
		for _, h := range r.Hosts {
			if h.PoweredOn() != (h == worker) {
				t.Errorf("after destroy, %s is on: %t", h.Name, h.PoweredOn())
			}
		}
		worker.BMC.PowerOff()
		r.Run("destroy", "--yes").Expect(t, 0)
	})
}

func TestAWipeOverPXENeedsNoSecondBoot(t *testing.T) {
	t.Parallel()
	rig.Isolated(t, func(t *testing.T) {
		s := newSite(t, "Managed", provisioningV4(), machineV4())
		s.takeVIPs()
		h := s.add("m0", "redfish")
		r := s.rig()
		r.Serve("--wipe-all-disks")
		r.AwaitDone()
		h.AwaitBoot()
		history := h.History()
		if history.State != lab.Installed || history.LiveBoots() != 1 || len(history.WritesTo(0)) == 0 {
			t.Errorf("the host is %s after %d boots of the agent, with the writes %+v",
				history.State, history.LiveBoots(), history.Writes)
		}
	})
}

func TestInstallOverIPv6Only(t *testing.T) {
	t.Parallel()
	rig.Isolated(t, func(t *testing.T) {
		s := newSite(t, "Managed", provisioningV6(), machineV6())
		s.takeVIPs()
		s.add("m0", "ipmi")
		s.add("m1", "redfish-virtualmedia")
		s.add("m2", "redfish-uefihttp")
		r := s.rig()
		r.Serve()
		s.finish(r)
	})
}

func TestUnmanagedWorksWithTheSettingsThatWeAskFor(t *testing.T) {
	t.Parallel()
	rig.Isolated(t, func(t *testing.T) {
		s := newSite(t, "Unmanaged", provisioningV4(), machineV4())
		s.takeVIPs()
		s.add("m0", "redfish")
		r := s.rig()
		r.Serve()
		instructions := regexp.MustCompile(
			`next-server (\S+), and as boot file (\S+) to iPXE \(option 175\), otherwise (\S+) to UEFI`)
		r.Await("the instructions", func() bool { return instructions.MatchString(r.Log()) })
		told := instructions.FindStringSubmatch(r.Log())
		startSiteDHCP(t, s.provisioning, "--dhcp-match=set:ipxe,175",
			"--dhcp-boot=tag:ipxe,"+told[2], "--dhcp-boot=tag:!ipxe,"+told[3]+",,"+told[1])
		s.finish(r)
	})
}

// startSiteDHCP runs somebody else's DHCP server, on another machine of the provisioning network.
func startSiteDHCP(t *testing.T, network subnet, settings ...string) {
	machine := netns.New(t)
	machine.Plug(t, "provisioning", "site", "52:54:00:ff:00:02")
	must.Succeed(t, machine.IP(netns.AddAddress("site", network.cidr(1))))
	cmd := exec.Command("dnsmasq", append(settings,
		"--no-daemon", "--conf-file=/dev/null", "--port=0", "--leasefile-ro", "--log-facility=-",
		"--interface=site", "--bind-interfaces", "--no-ping", "--dhcp-no-override",
		"--dhcp-range="+network.ip(100)+","+network.ip(150))...)
	must.Succeed(t, machine.Do(func() error {
		must.Start(t, cmd)
		return nil
	}))
}

func TestEachFailedNetworkBootGetsItsOwnDiagnosis(t *testing.T) {
	t.Parallel()
	rig.Isolated(t, func(t *testing.T) {
		s := newSite(t, "Managed", provisioningV4(), machineV4())
		s.takeVIPs()
		silent, blocked := s.add("m0", "redfish"), s.add("m1", "redfish")
		mistyped := s.add("m2", "redfish", func(h *rig.Host) { h.MAC = "52:54:00:ee:ee:ee" })
		s.firmware[silent.Name].SetFaults(pxe.Faults{NoDHCPRequest: true})
		s.firmware[blocked.Name].SetFaults(pxe.Faults{NeverFetchesPXE: true})
		s.firmware[mistyped.Name].SetFaults(pxe.Faults{NoDHCPRequest: true})
		r := s.rig()
		r.Serve("--boot-timeout=20s", "--attempts=1000")
		awaitDiagnosis := func(h *rig.Host, words string) {
			r.AwaitStatus(fmt.Sprintf("%s to be diagnosed with %q", h.Name, words), func(status rig.Status) bool {
				return strings.Contains(status.Host(h.Name).Diagnosis, words)
			})
		}
		awaitDiagnosis(silent, "no DHCP or boot request has come from "+silent.BootMAC())
		awaitDiagnosis(blocked, "got a DHCP lease")

		// A request from an unknown MAC could be any host's, so this server starts asking only now.
		s.firmware[mistyped.Name].SetFaults(pxe.Faults{})
		mistyped.BMC.PowerOff()
		mistyped.BMC.SetBootDevice(redfish.PXE, false)
		r.Must(mistyped.BMC.PowerOn())
		awaitDiagnosis(mistyped, "make it the bootMACAddress: "+mistyped.BootMAC())

		mistyped.MAC = ""
		r.Must(r.WriteConfig())
		r.Run("retry", mistyped.Name).Expect(t, 0)
		r.AwaitHost(mistyped.Name, "deployed")
		r.ExpectInstalled(mistyped.Name)
	})
}

func TestAKilledDaemonLeavesNoDHCPServerAndKeepsItsLeases(t *testing.T) {
	t.Parallel()
	rig.Isolated(t, func(t *testing.T) {
		s := newSite(t, "Managed", provisioningV4(), machineV4())
		// With no PXE and no VIP, the server stays off, and its NIC is the test's to use.
		s.add("m0", "redfish-virtualmedia")
		nic := s.firmware["m0"].NIC
		r := s.rig()
		daemon := r.Serve()
		before := mustLease(t, nic, pxe.Client{})
		daemon.Kill()
		must.Await(t, "dnsmasq's end", func() bool { return !strings.Contains(fmt.Sprint(r.Children()), "dnsmasq") })
		mustGetNoLease(t, nic)
		r.Serve()
		if after := mustLease(t, nic, pxe.Client{}); after.Address != before.Address {
			t.Errorf("the lease moved from %s to %s", before.Address, after.Address)
		}
	})
}

func TestServeNeverGuessesTheProvisioningNIC(t *testing.T) {
	t.Parallel()
	rig.Isolated(t, func(t *testing.T) {
		s := newSite(t, "Managed", provisioningV4(), machineV4())
		s.takeVIPs()
		h := s.add("m0", "redfish")
		r := s.rig()
		r.Edit = func(config rig.Object) {
			s.describe(config)
			delete(rig.Platform(config), "provisioningMACAddress")
		}
		r.Must(r.WriteConfig())
		if code := r.ServeToEnd(); code == 0 {
			t.Error("it succeeded")
		}
		must.Contain(t, r.Log(), "no NIC holds bootstrapProvisioningIP", bootstrapMAC)
		r.Must(h.CheckUntouched())

		r.Must(r.WriteFile("bootstrap.ign", `{"ignition": {"version": "3.2.0"},
			"systemd": {"units": [{"name": "build-ironic-env.service",
			"contents": "[Service]\nEnvironment=\"PROVISIONING_MAC=`+bootstrapMAC+`\"\n"}]}}`))
		r.Serve()
		r.Await("the NIC that bootstrap.ign names to get its address", func() bool {
			nic, err := net.InterfaceByName("provisioning")
			r.Must(err)
			addresses, _ := nic.Addrs()
			return strings.Contains(fmt.Sprint(addresses), s.provisioning.cidr(2))
		})
	})
}
