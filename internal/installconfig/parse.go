package installconfig

import (
	"net/netip"
	"regexp"
	"strings"

	"github.com/metalstrap/metalstrap/internal/yamldoc"
)

var osStream = regexp.MustCompile(`^[a-z]+-[0-9]+$`)

var dnsName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$`)

const wantDNSName = "a name of lower-case letters, digits, hyphens and dots that begins and ends with a letter or digit"

func isDNSName(s string) bool { return len(s) <= 253 && dnsName.MatchString(s) }

func isDomain(s string) bool { return isDNSName(strings.TrimSuffix(s, ".")) }

// reader holds what one part of the config tells the later ones.
type reader struct {
	*Config
	// dated is set for the API versions of 2019, whose installer didn't hold a config to its defaults.
	dated bool
	// machineNetwork is where the machine networks are given, if they are.
	machineNetwork field
	// claimed has the addresses that one machine alone may hold, and who gives each.
	claimed map[netip.Addr]field
	places

	allowMissingBootMAC bool
	installWorkers      bool
	ignoreGenerated     bool
}

// places are where in the config Directory.Check finds fault. One that is not set needs no check.
type places struct {
	withoutMachineAPI, staticIP, bmcVerifyCA field
	// untranslated are the parts that need nmstatectl, of the hosts that we install.
	untranslated []field
}

// Option changes how a config is read.
type Option func(*reader)

// AllowMissingBootMAC lets a host lack bootMACAddress, for the commands that find it out. Its BootMAC is then empty.
func AllowMissingBootMAC() Option { return func(r *reader) { r.allowMissingBootMAC = true } }

// InstallWorkers sets Install on as many workers as the compute pool has replicas, so that they are checked as the
// control plane is. Workers of another architecture are left to the cluster.
func InstallWorkers() Option { return func(r *reader) { r.installWorkers = true } }

// IgnoreGenerated makes Load read a directory as it will be once the files of openshift-install have been removed.
func IgnoreGenerated() Option { return func(r *reader) { r.ignoreGenerated = true } }

// Parse reads an install-config.yaml and reports every problem in it. It opens no file or socket.
// The Config is never nil, but is only sound when no problem is an error.
func Parse(text []byte, options ...Option) (*Config, Problems) {
	r, problems := parse(text, options)
	return r.Config, problems
}

func parse(text []byte, options []Option) (*reader, Problems) {
	r := &reader{Config: &Config{}, claimed: map[netip.Addr]field{}}
	for _, option := range options {
		option(r)
	}
	document, problem := readDocument(text)
	if problem != nil {
		return r, Problems{*problem}
	}
	root := yamldoc.Root(document)
	r.read(root)
	return r, root.Problems()
}

func (r *reader) read(document field) {
	top := openSection(document, "apiVersion", "metadata", "baseDomain", "networking", "controlPlane", "arbiter",
		"compute", "platform", "capabilities", "pullSecret", "sshKey", "fips", "osImageStream", "proxy",
		"additionalTrustBundle", "imageDigestSources", "imageContentSources")

	version := top.Get("apiVersion").Require("v1")
	r.dated = strings.HasPrefix(version.Choice("v1", "v1beta4", "v1beta3"), "v1beta")
	if r.dated {
		version.Warnf("deprecated; write v1")
	}
	name := openSection(top.Get("metadata"), "name").Get("name").Require("the cluster's name")
	r.ClusterName = name.Matching(wantDNSName, isDNSName)
	domain := top.Get("baseDomain").Require("the cluster's parent domain")
	r.BaseDomain = strings.TrimSuffix(domain.Matching(wantDNSName, isDomain), ".")
	r.readMachineNetworks(top.Get("networking"))
	r.OSImageStream = top.Get("osImageStream").Matching("an OS stream such as rhel-9 or rhel-10", osStream.MatchString)
	r.readSite(top)
	pools := r.readPools(top)

	platform := openSection(top.Get("platform"), "baremetal").Get("baremetal")
	platform.Require("the bare-metal platform with its hosts: metalstrap installs no other")
	if platform.IsSet() {
		r.readPlatform(platform, pools)
	}
}

func (r *reader) readMachineNetworks(f field) {
	networking := openSection(f, "machineNetwork", "machineCIDR")
	list, old := networking.Get("machineNetwork"), networking.Get("machineCIDR")
	r.machineNetwork = list.Or(old)
	var given []field
	for _, item := range list.List() {
		given = append(given, openSection(item, "cidr").Get("cidr").Require("a network such as 192.0.2.0/24"))
	}
	switch {
	case old.IsSet() && len(given) > 0:
		old.Warnf("ignored, since machineNetwork is set; remove it")
	case old.IsSet():
		old.Warnf("deprecated; write machineNetwork, a list of cidr entries")
		given = []field{old}
	case len(given) == 0 && !list.Failed() && !old.Failed():
		r.MachineNetworks = []netip.Prefix{netip.MustParsePrefix("10.0.0.0/16")}
	}
	for _, cidr := range given {
		if prefix := cidr.CIDR(); prefix.IsValid() {
			r.MachineNetworks = append(r.MachineNetworks, prefix)
		}
	}
}

func (c *Config) machineNetworkOf(ip netip.Addr) netip.Prefix {
	for _, network := range c.MachineNetworks {
		if network.Contains(ip) {
			return network
		}
	}
	return netip.Prefix{}
}

func (r *reader) requireInMachineNetwork(f field, ip netip.Addr) {
	switch {
	case !ip.IsValid() || ip.IsLoopback() || len(r.MachineNetworks) == 0 || r.machineNetworkOf(ip).IsValid():
	case r.machineNetwork.IsSet():
		f.Errorf("%s is outside the machine networks %v on line %d; correct one of them",
			ip, r.MachineNetworks, r.machineNetwork.Line)
	default:
		r.defaultBroken(f)("%s is outside the default machine network %s; set networking.machineNetwork",
			ip, r.MachineNetworks[0])
	}
}

// defaultBroken returns how to report a clash with a default that the file doesn't state.
func (r *reader) defaultBroken(f field) func(string, ...any) {
	if r.dated {
		return f.Warnf
	}
	return f.Errorf
}

// claim reports an address that something else already has. IPv6 has one loopback address, so a lab must share it.
func (r *reader) claim(f field, ip netip.Addr) {
	if !ip.IsValid() || ip == netip.IPv6Loopback() {
		return
	}
	if first, taken := r.claimed[ip]; taken {
		f.Errorf("%s is also given by %s on line %d; each needs its own address", ip, first.Path, first.Line)
		return
	}
	r.claimed[ip] = f
}
