package daemon

import (
	"net/netip"
	"time"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/release"
	"github.com/metalstrap/metalstrap/internal/status"
)

// Options is what the user asked of serve.
type Options struct {
	Directory *installconfig.Directory
	// Kubeconfig is empty if the records are only to be written to disk.
	Kubeconfig string
	// InstallJournal is open, and not yet committed. The daemon commits it, and the caller closes it.
	InstallJournal *journal.Journal
	CacheDir       string
	Sources        release.Sources

	Policy host.Policy
	// MaxBooting is how many hosts may boot at once, and WorkerGrace how long workers get after the control plane.
	MaxBooting  int
	WorkerGrace time.Duration

	// Advertise stands in for the API VIPs. MediaAddress, if valid, is what every BMC is given.
	Advertise    []netip.Addr
	MediaAddress netip.Addr
	IronicPort   uint16
	MediaPort    uint16
	MediaTLSPort uint16
	MediaHTTPS   bool
	FullISO      bool
	// ProvisioningMAC, if set, names our NIC on the provisioning network.
	ProvisioningMAC string

	StatusListen string
	// RemoteStatusListen is the HTTPS status port, or empty.
	RemoteStatusListen string
	// CredentialsDir holds the status ports' token and CA.
	CredentialsDir string
	// Invocation is how the user's commands reach this daemon, for the next steps that its status suggests.
	Invocation status.Invocation

	// SiteIronic is a running Ironic to use, or nil to start one.
	SiteIronic *ironic.Endpoint

	ExitWhenDone bool
	Log          *zap.Logger
}
