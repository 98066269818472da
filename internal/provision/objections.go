package provision

import (
	"crypto/x509"
	"fmt"
	"time"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/netconfig"
)

// findObjection looks for a reason to write nothing that lies beyond the host's own disks. It needs fleet.mu.
func (r *runner) findObjection(s host.Situation) string {
	if r.objection != "" {
		return r.objection
	}
	for _, other := range r.fleet.runners {
		if other != r && other.entry.Begun() && other.entry.BMC == r.host.BMC.Address.Text {
			return fmt.Sprintf("its BMC address is the one that %s was installed through. Correct it, so that %[1]s isn't restarted", other.entry.Name)
		}
	}
	if s.Node == nil || s.Node.Fingerprint != s.Fingerprint || s.Node.Attempt != s.Record.Attempt {
		return ""
	}
	if r.beat != nil && r.beat.NodeID == s.Node.ID {
		if problem := clockProblem(r.beat.Certificate, s.Now); problem != "" {
			return problem
		}
	}
	if s.Record.InventoryOf != s.Node.ID {
		return ""
	}
	if problem := r.identityProblem(s.Record.Inventory.NICs); problem != "" {
		return problem
	}
	return networkProblem(r.host, s.Record.Inventory.NICs)
}

// identityProblem says why a server with these NICs is not this host alone. It needs fleet.mu.
func (r *runner) identityProblem(nics []host.NIC) string {
	if err := r.host.MissingMAC(nics); err != nil && !behindBond(r.host, nics) {
		return err.Error()
	}
	for _, nic := range nics {
		if name, listed := r.fleet.listed[nic.MAC]; listed && nic.MAC != r.host.BootMAC {
			return fmt.Sprintf("%s and %s are one server: it has both their boot MACs. Remove one entry, or correct its MAC and BMC address",
				r.host.Name, name)
		}
	}
	return ""
}

// claimSystem catches, before any power change, a BMC address that leads to another entry's server.
func (r *runner) claimSystem(systemID string) (problem string) {
	r.share(func() {
		other := r.fleet.workerSystems[systemID]
		for _, candidate := range r.fleet.runners {
			if candidate != r && candidate.systemID == systemID {
				other = candidate.host.Name
			}
		}
		if systemID != "" && other != "" {
			problem = sameSystem(r.host.Name, other, systemID)
		} else {
			r.systemID = systemID
		}
	})
	return problem
}

// SawWorker notes the system that a worker's BMC controls, which no control-plane entry may lead to.
func (f *Fleet) SawWorker(worker host.Host, systemID string) {
	if systemID == "" {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.workerSystems[systemID] = worker.Name
	for _, r := range f.runners {
		if r.systemID == systemID {
			r.objection = sameSystem(r.host.Name, worker.Name, systemID)
		}
	}
}

func sameSystem(name, other, systemID string) string {
	return fmt.Sprintf("%s and %s are one server: their BMC addresses lead to the same system, %s. Correct one bmc.address", name, other, systemID)
}

// behindBond reports whether the boot NIC is there as a bond's port, showing the bond's MAC for its own.
func behindBond(h host.Host, nics []host.NIC) bool {
	if h.NetworkConfig == nil {
		return false
	}
	network, _ := netconfig.Parse(h.NetworkConfig)
	return network.HasMAC(nics, h.BootMAC)
}

func networkProblem(h host.Host, nics []host.NIC) string {
	if h.NetworkConfig == nil {
		return ""
	}
	network, _ := netconfig.Parse(h.NetworkConfig)
	if err := network.CheckNICs(nics); err != nil {
		return err.Error()
	}
	return ""
}

// clockProblem reads the host's clock from its agent's certificate, which Ironic would refuse.
func clockProblem(certificate *x509.Certificate, now time.Time) string {
	if certificate == nil || now.After(certificate.NotBefore) && now.Before(certificate.NotAfter) {
		return ""
	}
	return fmt.Sprintf("the host's clock is wrong, so Ironic can't call its agent back: the agent's certificate holds from %s to %s, "+
		"and it is %s. Set the clock in the firmware or the BMC, or add additionalNTPServers",
		certificate.NotBefore.Format(time.RFC3339), certificate.NotAfter.Format(time.RFC3339), now.UTC().Format(time.RFC3339))
}
