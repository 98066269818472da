// Package installconfig reads and checks install-config.yaml and the install directory.
package installconfig

import (
	"net/netip"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// Config is what metalstrap uses of install-config.yaml, with defaults applied.
type Config struct {
	ClusterName string
	BaseDomain  string
	// Architecture is the control plane's: x86_64 or aarch64.
	Architecture string
	// OSImageStream is the OS that the cluster runs, such as rhel-10: the config's, else the one in the hosts'
	// manifests. It is empty where that is left to the release.
	OSImageStream string
	// The pools' sizes are set even where the hosts can't be read.
	ControlPlaneReplicas, ArbiterReplicas, ComputeReplicas int
	// Fencing is set for two control-plane nodes that fence each other.
	Fencing bool
	FIPS    bool

	MachineNetworks []netip.Prefix
	// APIVIPs and IngressVIPs are empty where the config leaves them to DNS.
	APIVIPs                 []netip.Addr
	IngressVIPs             []netip.Addr
	UserManagedLoadBalancer bool
	Provisioning            Provisioning
	Bootstrap               Bootstrap

	// Hosts has the masters, then the arbiters, then the hosts left to the cluster.
	Hosts []host.Host
	// HostMetadata has, by name, the hosts that have a manifest in bootstrap.ign.
	HostMetadata   map[string]HostMetadata
	BMCVerifyCA    string
	NTPServers     []string
	ClusterOSImage string

	SSHKeys     []string
	PullSecret  secret.String
	Proxy       Proxy
	TrustBundle string
	Mirrors     []Mirror
}

// HostMetadata is the labels and annotations of a host's manifest, the installer's own among them.
type HostMetadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// ProvisioningMode says who runs DHCP on the provisioning network, if there is one.
type ProvisioningMode string

// The provisioning modes.
const (
	Managed   ProvisioningMode = "Managed"
	Unmanaged ProvisioningMode = "Unmanaged"
	Disabled  ProvisioningMode = "Disabled"
)

// Provisioning is the provisioning network. An address that isn't set is the zero Addr.
type Provisioning struct {
	Mode        ProvisioningMode
	CIDR        netip.Prefix
	BootstrapIP netip.Addr
	ClusterIP   netip.Addr
	DHCPStart   netip.Addr
	DHCPEnd     netip.Addr
	Gateway     netip.Addr
	// Interface is the NIC's name on the control-plane hosts.
	Interface string
}

// Bootstrap is the bootstrap VM. The MACs are empty unless the config gives them.
type Bootstrap struct {
	LibvirtURI         string
	ExternalBridge     string
	ProvisioningBridge string
	ExternalMAC        string
	ProvisioningMAC    string
	StaticIP           netip.Addr
	StaticGateway      netip.Addr
	StaticDNS          netip.Addr
	OSImage            string
}

// Proxy is the site's proxy. Its URLs may hold a password.
type Proxy struct {
	HTTP    secret.String
	HTTPS   secret.String
	NoProxy string
}

// Mirror is one entry of imageDigestSources or imageContentSources.
type Mirror struct {
	Source             string
	Mirrors            []string
	NeverContactSource bool
}

// ControlPlane returns the masters and the arbiters.
func (c *Config) ControlPlane() []host.Host {
	var hosts []host.Host
	for _, h := range c.Hosts {
		if h.IsControlPlane() {
			hosts = append(hosts, h)
		}
	}
	return hosts
}
