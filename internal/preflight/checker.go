package preflight

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

// Together these keep any number of dead BMCs under 15 s.
const (
	patience     = 12 * time.Second
	closingGrace = 2 * time.Second
)

// The names of the checks, as --skip-check takes them.
const (
	CheckBMC          = "bmc"
	CheckVirtualMedia = "virtual-media"
	CheckBootMode     = "boot-mode"
	CheckBootMAC      = "boot-mac"
	CheckClock        = "clock"
	CheckPower        = "power"
	CheckIdentity     = "identity"
	CheckDNS          = "dns"
	CheckImageURLs    = "image-urls"
	CheckImages       = "images"
	CheckFreeSpace    = "free-space"
	CheckPorts        = "ports"
	CheckIronic       = "ironic"
)

// Names lists the checks that can be skipped.
func Names() []string {
	return []string{
		CheckBMC, CheckVirtualMedia, CheckBootMode, CheckBootMAC, CheckClock, CheckPower, CheckIdentity,
		CheckDNS, CheckImageURLs, CheckImages, CheckFreeSpace, CheckPorts, CheckIronic,
	}
}

// CheckSkips refuses a name that is not a check's.
func CheckSkips(names []string) error {
	for _, name := range names {
		if !slices.Contains(Names(), name) {
			return fmt.Errorf("--skip-check: %q is not one of %s; the check of a host's disks before the install can never be skipped",
				name, strings.Join(Names(), ", "))
		}
	}
	return nil
}

// Checker runs the checks for one config. It is safe for concurrent use.
type Checker struct {
	Config *installconfig.Config
	Skip   []string
	// Logins, if set, keeps calls of Host that overlap from each trying the same wrong password.
	Logins *Logins
	// Resolver is nil for the system's.
	Resolver *net.Resolver
}

func (c Checker) runs(check string) bool { return !slices.Contains(c.Skip, check) }

// Host reads one host's BMC, within 15 s. A worker's problems are only warnings.
func (c Checker) Host(ctx context.Context, h host.Host) HostReport {
	return c.hostSince(ctx, h, time.Now())
}

// Hosts checks all the config's hosts at once, and reports in their order.
func (c Checker) Hosts(ctx context.Context) []HostReport {
	if c.Logins == nil {
		c.Logins = &Logins{}
	}
	start := time.Now()
	reports := make([]HostReport, len(c.Config.Hosts))
	var all sync.WaitGroup
	for i, h := range c.Config.Hosts {
		all.Go(func() { reports[i] = c.hostSince(ctx, h, start) })
	}
	all.Wait()
	if c.runs(CheckIdentity) {
		reportSharedSystems(c.Config.Hosts, reports)
	}
	return reports
}

func (c Checker) hostSince(ctx context.Context, h host.Host, start time.Time) HostReport {
	if !c.runs(CheckBMC) {
		return HostReport{}
	}
	ctx, cancel := context.WithDeadline(ctx, start.Add(patience))
	defer cancel()
	v := &visit{Checker: c, host: h, start: start}
	read := v.readRedfish
	if h.BMC.Address.Family == bmc.IPMI {
		read = v.readIPMI
	}
	if err := read(ctx); err != nil {
		f := explain(err, h.BMC.Address)
		v.add(Finding{Check: CheckBMC, Severity: Error, Cause: f.cause, Lasting: f.cause.isLasting(), Message: f.message})
	} else if v.report.PoweredOn && h.IsControlPlane() && c.runs(CheckPower) {
		v.warnf(CheckPower, "the server is on, and will be restarted and overwritten; make sure that it is the right one")
	}
	return v.report
}

// reportSharedSystems finds two addresses, such as a name and an IP, that lead to one server.
func reportSharedSystems(hosts []host.Host, reports []HostReport) {
	first := map[string]int{}
	for i, h := range hosts {
		id := reports[i].SystemID
		j, seen := first[id]
		if id == "" || !seen {
			first[id] = i
			continue
		}
		severity := Warning
		if h.IsControlPlane() || hosts[j].IsControlPlane() {
			severity = Error
		}
		for _, pair := range [][2]int{{i, j}, {j, i}} {
			reports[pair[0]].Findings = append(reports[pair[0]].Findings, Finding{
				Check: CheckIdentity, Host: hosts[pair[0]].Name, Severity: severity, Lasting: true,
				Message: fmt.Sprintf("its BMC controls the same server as that of %s (UUID %s); correct one bmc.address", hosts[pair[1]].Name, id),
			})
		}
	}
}
