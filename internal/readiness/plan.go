package readiness

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/netconfig"
	"github.com/metalstrap/metalstrap/internal/probe"
)

// Plan returns what a host's probe must look at for Check. It holds no secret. The release's image may be
// unknown. The VIPs are pinged only in an inspection, as in an install they are the bootstrap VM's.
func Plan(config *installconfig.Config, h host.Host, releaseImage string, inspection bool) probe.Plan {
	plan := probe.Plan{StaticAddresses: slices.DeleteFunc(staticAddresses(h), netip.Addr.Is6)}
	for _, record := range clusterRecords(config) {
		plan.Names = append(plan.Names, record.name)
	}
	for _, route := range releaseRoutes(config, releaseImage) {
		plan.Endpoints = append(plan.Endpoints, route.address)
	}
	if inspection {
		plan.Ping = managedVIPs(config)
	}
	return plan
}

// PeerAddresses returns the addresses at which the cluster's other hosts must reach the host of this report.
func PeerAddresses(config *installconfig.Config, report *probe.Report) []netip.Addr {
	return addressesIn(config.MachineNetworks, report)
}

func staticAddresses(h host.Host) []netip.Addr {
	if h.NetworkConfig == nil {
		return nil
	}
	network, _ := netconfig.Parse(h.NetworkConfig)
	if network == nil {
		return nil
	}
	var addresses []netip.Addr
	for _, static := range network.StaticAddresses() {
		// Every host may have the same link-local address, as for OVN's masquerading.
		if address := static.Prefix.Addr(); !address.IsLinkLocalUnicast() {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// managedVIPs returns the VIPs that the cluster will take for itself.
func managedVIPs(config *installconfig.Config) []netip.Addr {
	if config.UserManagedLoadBalancer {
		return nil
	}
	return slices.Concat(config.APIVIPs, config.IngressVIPs)
}

// record is a DNS record that the site must have.
type record struct {
	name, shownAs string
	vips          []netip.Addr
}

func clusterRecords(config *installconfig.Config) []record {
	domain := config.ClusterName + "." + strings.TrimSuffix(config.BaseDomain, ".")
	return []record{
		{name: "api." + domain, shownAs: "api." + domain, vips: config.APIVIPs},
		{name: "console-openshift-console.apps." + domain, shownAs: "*.apps." + domain, vips: config.IngressVIPs},
	}
}

// releaseRoute is the first hop of one way to pull the release.
type releaseRoute struct {
	address string
	isProxy bool
}

func releaseRoutes(config *installconfig.Config, releaseImage string) []releaseRoute {
	proxyFor := (&httpproxy.Config{HTTPSProxy: config.Proxy.HTTPS.Reveal(), NoProxy: noProxy(config)}).ProxyFunc()
	var routes []releaseRoute
	for _, repository := range releaseRepositories(config, releaseImage) {
		registry, _, _ := strings.Cut(repository, "/")
		target, err := url.Parse("https://" + registry)
		if err != nil {
			continue
		}
		route := releaseRoute{address: hostAndPort(target)}
		if proxy, _ := proxyFor(target); proxy != nil {
			if !isPlainProxy(proxy) {
				continue
			}
			route = releaseRoute{address: hostAndPort(proxy), isProxy: true}
		}
		if !slices.Contains(routes, route) {
			routes = append(routes, route)
		}
	}
	return routes
}

// isPlainProxy is false for a mistyped URL, in which a part of the password could pass for the host or the port.
func isPlainProxy(proxy *url.URL) bool {
	_, err := netip.ParseAddr(proxy.Hostname())
	isHost := err == nil || proxy.Hostname() != "" && !strings.Contains(proxy.Hostname(), ":")
	return isHost && strings.Trim(proxy.Path, "/")+proxy.RawQuery+proxy.Fragment == ""
}

// noProxy adds what the installer adds to the config's list.
func noProxy(config *installconfig.Config) string {
	entries := []string{config.Proxy.NoProxy}
	for _, network := range config.MachineNetworks {
		entries = append(entries, network.String())
	}
	return strings.Join(entries, ",")
}

// releaseRepositories returns where a host may pull the release from. A site that has mirrors is judged by them
// alone. If the release isn't known, any of the mirrors may be its own.
func releaseRepositories(config *installconfig.Config, releaseImage string) []string {
	var repositories []string
	for _, mirror := range config.Mirrors {
		if releaseImage == "" || isWithin(releaseImage, mirror.Source) {
			repositories = append(repositories, mirror.Mirrors...)
		}
	}
	if len(repositories) == 0 && releaseImage != "" {
		return []string{releaseImage}
	}
	return repositories
}

// isWithin reports whether an image is in a mirror's source, which is a repository, a part of its path or *.DOMAIN.
func isWithin(image, source string) bool {
	if domain, isWildcard := strings.CutPrefix(source, "*"); isWildcard {
		registry, _, _ := strings.Cut(image, "/")
		return strings.HasSuffix(registry, domain)
	}
	rest, found := strings.CutPrefix(image, source)
	return found && strings.IndexAny(rest, "/@:") == 0
}

func hostAndPort(target *url.URL) string {
	defaultPort := "443"
	if target.Scheme == "http" {
		defaultPort = "80"
	}
	return net.JoinHostPort(target.Hostname(), cmp.Or(target.Port(), defaultPort))
}
