package readiness

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/probe"
)

const (
	// NameNotResolved means that the host's DNS doesn't know the cluster's API or applications.
	NameNotResolved finding.Cause = "host-cannot-resolve"
	// NameNotVIP means that on the host the cluster's API or applications resolve to something other than their VIP.
	NameNotVIP finding.Cause = "host-resolves-to-other-address"
)

// checkDNS only warns: nodes answer for these names themselves, and a load balancer may stand before the VIPs.
func checkDNS(facts Facts) []finding.Finding {
	var findings []finding.Finding
	for _, record := range clusterRecords(facts.Config) {
		i := slices.IndexFunc(facts.Report.Lookups, func(lookup probe.Lookup) bool { return lookup.Name == record.name })
		if i < 0 {
			continue
		}
		found := facts.Report.Lookups[i].Addresses
		isVIP := func(address netip.Addr) bool { return slices.Contains(record.vips, address) }
		switch {
		case len(found) == 0:
			findings = append(findings, warning(NameNotResolved,
				"%s doesn't resolve on the host. Add the record, or correct the DNS servers that the host is given",
				record.shownAs))
		case len(record.vips) > 0 && !facts.Config.UserManagedLoadBalancer && !slices.ContainsFunc(found, isVIP):
			findings = append(findings, warning(NameNotVIP,
				"%s resolves to %s on the host, and its VIP is %s. Correct the record, unless that is a load balancer",
				record.shownAs, list(found), list(record.vips)))
		}
	}
	return findings
}

const (
	// RegistryUnreachable means that the host can't connect to the release's registry, or to any of its mirrors.
	RegistryUnreachable finding.Cause = "host-cannot-reach-registry"
	// ProxyUnreachable means that the host can't connect to the proxy through which it would pull the release.
	ProxyUnreachable finding.Cause = "host-cannot-reach-proxy"
)

// checkRegistry is content with one way to the release, as a pull tries each in turn.
func checkRegistry(facts Facts) []finding.Finding {
	var addresses []string
	allProxied := true
	for _, route := range releaseRoutes(facts.Config, facts.ReleaseImage) {
		if !slices.Contains(facts.Report.Endpoints, probe.Endpoint{Address: route.address, Reachable: false}) {
			return nil
		}
		addresses = append(addresses, route.address)
		allProxied = allProxied && route.isProxy
	}
	const fix = "Check the host's DNS servers and gateway, and the firewall on the way"
	switch {
	case len(addresses) == 0:
		return nil
	case allProxied:
		return []finding.Finding{warning(ProxyUnreachable,
			"the host can't connect to the proxy %s, so it can't pull the release. "+fix, addresses[0])}
	}
	return []finding.Finding{warning(RegistryUnreachable,
		"the host can't connect to %s, so it can't pull the release. "+fix, strings.Join(addresses, " or "))}
}
