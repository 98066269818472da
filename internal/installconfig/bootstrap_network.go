package installconfig

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/internal/bootstrapign"
	"github.com/metalstrap/metalstrap/internal/finding"
)

const (
	// BootstrapNoDNS is a bootstrap VM with a static address and no DNS server that it can reach.
	BootstrapNoDNS finding.Cause = "bootstrap-no-dns"
	// BootstrapNoGateway is a bootstrap VM with a static address and no default route.
	BootstrapNoGateway finding.Cause = "bootstrap-no-gateway"
)

// checkBootstrapNetwork finds a static VM that can't pull its release. The VM pulls before our unit starts, and
// tries for ever, so nothing would report that later. Without a known release, the problems are warnings.
func (d *Directory) checkBootstrapNetwork(releaseImage string) Problems {
	vm := d.staticNetwork()
	if !vm.Address.IsValid() || vm.DNS.IsValid() && vm.Gateway.IsValid() {
		return nil
	}
	servers := d.serversOf(cmp.Or(d.bootstrap.releaseImage, releaseImage))
	allOf := func(fails func(server string) bool) bool {
		return len(servers) > 0 && !slices.ContainsFunc(servers, func(server string) bool { return !fails(server) })
	}
	needsDNS := func(server string) bool {
		_, err := netip.ParseAddr(server)
		return err != nil && server != "localhost" && !slices.Contains(strings.Fields(d.bootstrap.hostsFile), server)
	}
	isBeyond := func(ip netip.Addr) bool { return ip.IsValid() && !ip.IsLoopback() && !vm.Address.Contains(ip) }
	needsGateway := func(server string) bool {
		ip, _ := netip.ParseAddr(server)
		return isBeyond(ip) || needsDNS(server) && (isBeyond(vm.DNS) || server == "quay.io")
	}

	var problems Problems
	report := func(cause finding.Cause, fatal bool, lacks, key string) {
		severity, consequence := Warning, ""
		if fatal {
			severity, consequence = Error, ", so it can't pull the release from "+strings.Join(servers, " or ")
		}
		fix := "set " + key
		if d.bootstrap.network.Address.IsValid() {
			fix += ", and create the Ignition configs again"
		}
		problems = append(problems, problemAt(d.places.staticIP, severity, cause, "the bootstrap VM will have no %s%s; %s",
			lacks, consequence, fix)...)
	}
	if !vm.DNS.IsValid() {
		report(BootstrapNoDNS, allOf(needsDNS), "DNS server", "bootstrapExternalStaticDNS")
	}
	if vm.EmptyGateway {
		return append(problems, problemAt(d.places.staticIP, Error, BootstrapNoGateway, "bootstrap.ign gives the VM an "+
			"empty gateway, for which NetworkManager refuses its whole static profile; "+
			"set bootstrapExternalStaticGateway, and create the Ignition configs again")...)
	}
	if !vm.Gateway.IsValid() {
		report(BootstrapNoGateway, allOf(needsGateway), "default route", "bootstrapExternalStaticGateway")
	}
	return problems
}

// staticNetwork is the one that the VM will have: bootstrap.ign's, else the config's.
func (d *Directory) staticNetwork() bootstrapign.StaticNetwork {
	if d.bootstrap.network.Address.IsValid() {
		return d.bootstrap.network
	}
	given := d.Config.Bootstrap
	// An address outside the machine networks has no known subnet, and nothing counts as beyond it.
	bits := max(d.Config.machineNetworkOf(given.StaticIP).Bits(), 0)
	address := netip.PrefixFrom(given.StaticIP, bits)
	return bootstrapign.StaticNetwork{Address: address, Gateway: given.StaticGateway, DNS: given.StaticDNS}
}

// serversOf returns the machines through any of which the VM may get an image: its registry, a mirror or the proxy.
func (d *Directory) serversOf(image string) []string {
	if image == "" {
		return nil
	}
	var servers []string
	if proxy, err := url.Parse(d.Config.Proxy.HTTPS.Reveal()); err == nil && proxy.Hostname() != "" {
		servers = append(servers, proxy.Hostname())
	}
	contactSource := true
	for _, mirror := range d.Config.Mirrors {
		domain, isWildcard := strings.CutPrefix(mirror.Source, "*")
		if strings.HasPrefix(image, mirror.Source) || isWildcard && strings.HasSuffix(registryOf(image), domain) {
			contactSource = contactSource && !mirror.NeverContactSource
			for _, repository := range mirror.Mirrors {
				servers = append(servers, registryOf(repository))
			}
		}
	}
	if contactSource {
		servers = append(servers, registryOf(image))
	}
	slices.Sort(servers)
	return slices.Compact(servers)
}

func registryOf(image string) string {
	hostPort, _, _ := strings.Cut(strings.TrimPrefix(image, "docker://"), "/")
	return (&url.URL{Host: hostPort}).Hostname()
}
