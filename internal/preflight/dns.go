package preflight

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"
)

// Short, since the checks of the ports wait for it.
const dnsPatience = 5 * time.Second

// ResolveVIPs fills in the VIPs that the config leaves to DNS. It changes c.Config, so call it before sharing that.
func (c Checker) ResolveVIPs(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, dnsPatience)
	defer cancel()
	config := c.Config
	lookedUp := len(config.APIVIPs) == 0 || len(config.IngressVIPs) == 0
	err := errors.Join(c.resolveVIP(ctx, &config.APIVIPs, "apiVIPs", "api"), c.resolveVIP(ctx, &config.IngressVIPs, "ingressVIPs", "test.apps"))
	if err == nil && lookedUp && !config.UserManagedLoadBalancer && config.APIVIPs[0] == config.IngressVIPs[0] && !config.APIVIPs[0].IsLoopback() {
		return fmt.Errorf("by DNS, the API and ingress VIPs are both %s; correct the records, or set apiVIPs and ingressVIPs", config.APIVIPs[0])
	}
	return err
}

func (c Checker) resolveVIP(ctx context.Context, vips *[]netip.Addr, field, prefix string) error {
	if len(*vips) > 0 {
		return nil
	}
	name := fmt.Sprintf("%s.%s.%s", prefix, c.Config.ClusterName, c.Config.BaseDomain)
	// The last dot keeps the resolver's search domains out of it.
	answers, err := c.Resolver.LookupNetIP(ctx, "ip", name+".")
	if err != nil {
		return fmt.Errorf("%s is not set, and %s was not found; add the DNS record, or set platform.baremetal.%[1]s: %[3]w", field, name, err)
	}
	for _, answer := range answers {
		vip := answer.Unmap()
		inside := slices.ContainsFunc(c.Config.MachineNetworks, func(network netip.Prefix) bool { return network.Contains(vip) })
		if inside || vip.IsLoopback() || c.Config.UserManagedLoadBalancer {
			*vips = []netip.Addr{vip}
			return nil
		}
	}
	return fmt.Errorf("%s is not set, and %s is %s, outside the machine networks %v; correct the DNS record, or set platform.baremetal.%[1]s",
		field, name, answers[0].Unmap(), c.Config.MachineNetworks)
}
