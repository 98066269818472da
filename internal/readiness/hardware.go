package readiness

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
)

// WrongArchitecture means that the server's CPU is not of the architecture that the config gives its role.
const WrongArchitecture finding.Cause = "wrong-cpu-architecture"

func checkArchitecture(facts Facts) []finding.Finding {
	found, want := facts.Inventory.CPU.Architecture, facts.Host.Architecture
	if found == "" || want == "" || found == want {
		return nil
	}
	return []finding.Finding{block(WrongArchitecture,
		"the server's CPU is %q, and the config wants %s for a %s. Correct bmc.address, or the pool's architecture",
		found, want, facts.Host.Role)}
}

const (
	// TooFewCPUs means that the server has fewer CPUs than OpenShift's minimum for its role.
	TooFewCPUs finding.Cause = "too-few-cpus"
	// TooLittleRAM means that the server has less RAM than OpenShift's minimum for its role.
	TooLittleRAM finding.Cause = "too-little-ram"
	// SmallInstallDisk means that the install disk is smaller than OpenShift's minimum for the host's role.
	SmallInstallDisk finding.Cause = "small-install-disk"
)

type minimum struct {
	cpus      int
	ram, disk uint64
}

// minimumFor has the figures of assisted-service's default_hw_requirements.json. A single node
// needs 8 CPUs before 4.22, and is held to a master's 4, as the release's version isn't known here.
func minimumFor(role host.Role) minimum {
	switch role {
	case host.Arbiter:
		return minimum{cpus: 2, ram: 8 * humanize.GiByte, disk: 50 * humanize.GByte}
	case host.Worker:
		return minimum{cpus: 2, ram: 8 * humanize.GiByte, disk: 100 * humanize.GByte}
	default:
		return minimum{cpus: 4, ram: 16 * humanize.GiByte, disk: 100 * humanize.GByte}
	}
}

// ramTolerance allows for what firmware keeps to itself.
const ramTolerance = 100 * humanize.MiByte

// checkMinimums takes 0 to mean that the agent could not tell.
func checkMinimums(facts Facts) []finding.Finding {
	role := facts.Host.Role
	want := minimumFor(role)
	var findings []finding.Finding
	if cpus := facts.Inventory.CPU.Count; cpus > 0 && cpus < want.cpus {
		findings = append(findings, warning(TooFewCPUs,
			"the server's CPU count is %d, and OpenShift's minimum for the role %s is %d. Use a larger server",
			cpus, role, want.cpus))
	}
	if ram := uint64(facts.Inventory.RAMMebibytes) * humanize.MiByte; ram > 0 && ram+ramTolerance < want.ram {
		findings = append(findings, warning(TooLittleRAM,
			"the server has %s of RAM, and OpenShift's minimum for the role %s is %s. Add memory",
			humanize.IBytes(ram), role, humanize.IBytes(want.ram)))
	}
	if size := uint64(facts.Target.SizeBytes); size > 0 && size < want.disk {
		findings = append(findings, warning(SmallInstallDisk,
			"the install disk %s has %s, and OpenShift's minimum for the role %s is %s. "+
				"Name a larger one in rootDeviceHints",
			facts.Target.Name, humanize.IBytes(size), role, humanize.IBytes(want.disk)))
	}
	return findings
}

// SpinningEtcdDisk means that etcd would run on a disk that says it spins.
const SpinningEtcdDisk finding.Cause = "spinning-etcd-disk"

func checkEtcdDisk(facts Facts) []finding.Finding {
	if !facts.Host.IsControlPlane() || !facts.Target.Rotational {
		return nil
	}
	return []finding.Finding{warning(SpinningEtcdDisk,
		"the install disk %s says that it spins, and etcd needs writes that take under 10 ms. "+
			"Name an SSD in rootDeviceHints, unless this is a RAID volume of SSDs or has a write cache",
		facts.Target.Name)}
}

const (
	// LocalhostName means that the host would join the cluster as localhost.
	LocalhostName finding.Cause = "hostname-is-localhost"
	// DuplicateHostname means that two hosts would join the cluster as one Node.
	DuplicateHostname finding.Cause = "duplicate-hostname"
)

// checkHostname looks at the agent's hostname, which install_coreos gives to the installed system.
func checkHostname(facts Facts) []finding.Finding {
	const fix = "Give it a name of its own by DHCP or reverse DNS"
	name := facts.Inventory.Hostname
	short, _, _ := strings.Cut(strings.ToLower(name), ".")
	if slices.Contains([]string{"localhost", "localhost4", "localhost6"}, short) {
		return []finding.Finding{warning(LocalhostName, "the host calls itself %q, and so would its Node. "+fix, name)}
	}
	for _, other := range slices.Sorted(maps.Keys(facts.Hostnames)) {
		if name != "" && other != facts.Host.Name && strings.EqualFold(facts.Hostnames[other], name) {
			return []finding.Finding{warning(DuplicateHostname,
				"the host calls itself %q, as %s does, and only one Node can have that name. "+fix, name, other)}
		}
	}
	return nil
}

// ClockSkew means that the host's clock is far from ours, and that no time server answers it.
const ClockSkew finding.Cause = "host-clock-skew"

// These are assisted-service's limits. A slow clock is the worse, as new certificates aren't yet valid by it.
const (
	maxBehind = 20 * time.Minute
	maxAhead  = time.Hour
)

func checkClock(facts Facts) []finding.Finding {
	hostTime, ourTime := facts.Report.Time, facts.ReportedAt
	skew := hostTime.Sub(ourTime)
	if facts.Report.HasTimeServer || ourTime.IsZero() || -maxBehind <= skew && skew <= maxAhead {
		return nil
	}
	return []finding.Finding{warning(ClockSkew,
		"the host's clock is %s this machine's, and no time server answers it, so it may refuse the cluster's "+
			"certificates. Set its clock to UTC in the BMC, or name a server in additionalNTPServers",
		humanize.RelTime(hostTime, ourTime, "behind", "ahead of"))}
}
