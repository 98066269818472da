package preflight

import (
	"context"
	"sync"
)

// All runs every check within 15 s: the hosts' findings come first, then the site's.
// It looks up the VIPs that the config leaves to DNS, before it checks their ports.
func (c Checker) All(ctx context.Context, site Site) []Finding {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var reports []HostReport
	var hosts sync.WaitGroup
	hosts.Go(func() { reports = c.Hosts(ctx) })

	ofSite := c.checkDNS(ctx)
	ofSite = append(ofSite, c.Site(ctx, site)...)

	hosts.Wait()
	var findings []Finding
	for _, report := range reports {
		findings = append(findings, report.Findings...)
	}
	return append(findings, ofSite...)
}

func (c Checker) checkDNS(ctx context.Context) []Finding {
	if !c.runs(CheckDNS) || len(c.Config.APIVIPs) > 0 && len(c.Config.IngressVIPs) > 0 {
		return nil
	}
	var found []Finding
	if err := c.ResolveVIPs(ctx); err != nil {
		found = one(Error, "%v", err)
	} else {
		found = one(OK, "the API VIP is %s, and the ingress VIP %s", c.Config.APIVIPs[0], c.Config.IngressVIPs[0])
	}
	found[0].Check = CheckDNS
	return found
}
