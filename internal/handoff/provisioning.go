package handoff

import "github.com/metalstrap/metalstrap/internal/installconfig"

// provisioningSpec is the part of cluster-baremetal-operator's type that comes from the config.
type provisioningSpec struct {
	Network            string   `json:"provisioningNetwork"`
	Interface          string   `json:"provisioningInterface,omitempty"`
	IP                 string   `json:"provisioningIP,omitempty"`
	CIDR               string   `json:"provisioningNetworkCIDR,omitempty"`
	DHCPRange          string   `json:"provisioningDHCPRange,omitempty"`
	Gateway            string   `json:"provisioningNetworkGateway,omitempty"`
	OSDownloadURL      string   `json:"provisioningOSDownloadURL,omitempty"`
	NTPServers         []string `json:"additionalNTPServers,omitempty"`
	WatchAllNamespaces bool     `json:"watchAllNamespaces"`
}

func provisioningRecord(cfg *installconfig.Config) *object {
	network := cfg.Provisioning
	spec := &provisioningSpec{
		Network:       string(network.Mode),
		Interface:     network.Interface,
		OSDownloadURL: cfg.ClusterOSImage,
		NTPServers:    cfg.NTPServers,
	}
	if network.ClusterIP.IsValid() {
		spec.IP = network.ClusterIP.String()
	}
	if network.CIDR.IsValid() {
		spec.CIDR = network.CIDR.String()
	}
	// The cluster runs DHCP only on a Managed network, and refuses a gateway on any other.
	if network.Mode == installconfig.Managed {
		if network.DHCPStart.IsValid() {
			spec.DHCPRange = network.DHCPStart.String() + "," + network.DHCPEnd.String()
		}
		if network.Gateway.IsValid() {
			spec.Gateway = network.Gateway.String()
		}
	}
	record := newRecord(metal3Version, provisioningKind, "provisioning-configuration", spec)
	record.SetNamespace("")
	return record
}
