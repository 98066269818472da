package provision

import (
	"context"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// Site is what the rest of the daemon does for a host.
type Site interface {
	// Check makes the preflight checks of the host's BMC.
	Check(ctx context.Context, h host.Host) Verdict
	// Offer serves the host's boot images, as far as it can yet. Its error is lasting.
	Offer(h host.Host) (Offer, error)
	// Withdraw stops serving them, so that the host can't boot the agent again.
	Withdraw(bootMAC string)
	Ignition(role host.Role) secret.String
}

// Verdict is the outcome of a host's preflight checks.
type Verdict struct {
	// Problem is empty if the host passed.
	Problem string
	// Lasting means that trying again won't help.
	Lasting         bool
	RefusedLogin    bool
	IPMICipherSuite string
	SystemID        string
}

// Offer is where a host finds the daemon.
type Offer struct {
	// Hold names what is lacking before the host may be booted.
	Hold      string
	Boot      ironic.Boot
	ISOServer string
	MediaURL  string
	IronicURL string
	// TLSFailure and StrangeMACs are what the servers saw that may explain the host's silence.
	TLSFailure  string
	StrangeMACs []string
}
