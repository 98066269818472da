package preflight

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/metalstrap/metalstrap/internal/finding"
)

// VIPNotInDNS means that the config leaves a VIP to DNS, and DNS gives none that can be used.
const VIPNotInDNS finding.Cause = "vip-not-in-dns"

// dnsTimeout is short, since the checks of the ports wait for it.
const dnsTimeout = 5 * time.Second

func (c Checker) checkDNS(ctx context.Context) []finding.Finding {
	if !c.runs(CheckDNS) || len(c.Config.APIVIPs) > 0 && len(c.Config.IngressVIPs) > 0 {
		return nil
	}
	var found []finding.Finding
	if err := c.ResolveVIPs(ctx); err != nil {
		found = fail(VIPNotInDNS, "%v", err)
	} else {
		found = pass("the API VIP is %s, and the ingress VIP %s", c.Config.APIVIPs[0], c.Config.IngressVIPs[0])
	}
	found[0].Check = CheckDNS
	return found
}

// ResolveVIPs fills in the VIPs that the config leaves to DNS. It changes c.Config, so call it before sharing that.
func (c Checker) ResolveVIPs(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, dnsTimeout)
	defer cancel()
	config := c.Config
	lookedUp := len(config.APIVIPs) == 0 || len(config.IngressVIPs) == 0
	err := errors.Join(
		c.resolveVIP(ctx, &config.APIVIPs, "apiVIPs", "api"),
		c.resolveVIP(ctx, &config.IngressVIPs, "ingressVIPs", "test.apps"),
	)
	if err != nil || !lookedUp || config.UserManagedLoadBalancer {
		return err
	}
	if vip := config.APIVIPs[0]; vip == config.IngressVIPs[0] && !vip.IsLoopback() {
		return fmt.Errorf("by DNS, the API and ingress VIPs are both %s; "+
			"correct the records, or set apiVIPs and ingressVIPs", vip)
	}
	return nil
}

func (c Checker) resolveVIP(ctx context.Context, vips *[]netip.Addr, field, prefix string) error {
	if len(*vips) > 0 {
		return nil
	}
	name := fmt.Sprintf("%s.%s.%s", prefix, c.Config.ClusterName, c.Config.BaseDomain)
	// The last dot keeps the resolver's search domains out of it.
	answers, err := c.Resolver.LookupNetIP(ctx, "ip", name+".")
	if err != nil {
		return fmt.Errorf("%s is not set, and %s was not found; "+
			"add the DNS record, or set platform.baremetal.%[1]s: %[3]w", field, name, err)
	}
	for _, answer := range answers {
		vip := answer.Unmap()
		inside := slices.ContainsFunc(c.Config.MachineNetworks, func(network netip.Prefix) bool {
			return network.Contains(vip)
		})
		if inside || vip.IsLoopback() || c.Config.UserManagedLoadBalancer {
			*vips = []netip.Addr{vip}
			return nil
		}
	}
	return fmt.Errorf("%s is not set, and %s is %s, outside the machine networks %v; "+
		"correct the DNS record, or set platform.baremetal.%[1]s", field, name, answers[0].Unmap(), c.Config.MachineNetworks)
}
