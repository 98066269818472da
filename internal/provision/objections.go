package provision

import (
	"crypto/x509"
	"fmt"
	"time"

	"github.com/metalstrap/metalstrap/internal/host"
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
	return r.networkProblem(s.Record.Inventory.NICs)
}

// identityProblem says why a server with these NICs is not this host alone. It needs fleet.mu.
func (r *runner) identityProblem(nics []host.NIC) string {
	if err := r.host.MissingMAC(nics); err != nil && !r.behindBond(nics) {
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

// behindBond reports whether the boot NIC is there as a bond's port, showing the bond's MAC for its own.
func (r *runner) behindBond(nics []host.NIC) bool {
	return r.network != nil && r.network.HasMAC(nics, r.host.BootMAC)
}

func (r *runner) networkProblem(nics []host.NIC) string {
	if r.network == nil {
		return ""
	}
	if err := r.network.CheckNICs(nics); err != nil {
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
