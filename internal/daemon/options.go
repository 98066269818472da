package daemon

import (
	"net/netip"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/release"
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
	Policy         host.Policy
	SkipChecks     []string

	// Advertise stands in for the API VIPs. MediaAddress, if valid, is what every BMC is given.
	Advertise    []netip.Addr
	MediaAddress netip.Addr
	IronicPort   uint16
	MediaPort    uint16
	MediaTLSPort uint16
	MediaHTTPS   bool
	FullISO      bool

	StatusListen string
	// ProvisioningMAC, if set, names our NIC on the provisioning network.
	ProvisioningMAC string
	// RemoteStatusListen is the HTTPS status port, or empty.
	RemoteStatusListen string
	// CredentialsDir holds the status ports' token and authority.
	CredentialsDir string

	// SiteIronic is a running Ironic to use, or nil to start one.
	SiteIronic *ironic.Endpoint

	ExitWhenDone bool
	Log          *zap.Logger
}
