package installconfig

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/internal/certs"
	"github.com/metalstrap/metalstrap/internal/yamldoc"
)

var (
	sha256Sum     = regexp.MustCompile(`^[0-9a-fA-F]{64}$`)
	interfaceName = regexp.MustCompile(`^[\w.-]{1,15}$`)
)

func readInterfaceName(f field) string {
	const want = "an interface name of at most 15 letters, digits, dots, hyphens and underscores"
	return f.Matching(want, interfaceName.MatchString)
}

func platformKeys() []string {
	return []string{
		"hosts", "apiVIPs", "ingressVIPs", "loadBalancer", "dnsRecordsType", "additionalNTPServers", "bmcVerifyCA",
		"provisioningNetwork", "provisioningNetworkCIDR", "provisioningNetworkInterface", "provisioningNetworkGateway",
		"bootstrapProvisioningIP", "clusterProvisioningIP", "provisioningDHCPRange",
		"libvirtURI", "externalBridge", "provisioningBridge", "externalMACAddress", "provisioningMACAddress",
		"bootstrapExternalStaticIP", "bootstrapExternalStaticGateway", "bootstrapExternalStaticDNS",
		"bootstrapOSImage", "clusterOSImage", "defaultMachinePlatform",
		"apiVIP", "ingressVIP", "provisioningHostIP", "provisioningDHCPExternal",
		"api_vip", "ingress_vip", "libvirt_uri", "external_bridge", "provisioning_bridge",
	}
}

// retiredKeys were needed in 2019. Each comes with what does its job now.
func retiredKeys() map[string]string {
	const (
		agent  = "the agent boots from the CoreOS live image"
		dns    = "the cluster has no DNS VIP"
		ironic = "metalstrap starts Ironic itself"
	)
	return map[string]string{
		"image":        "the release image names what is installed, and with no deployKernel or deployRamdisk " + agent,
		"deployKernel": agent, "deployRamdisk": agent, "dnsVIP": dns, "dns_vip": dns, "ironicURI": ironic,
		"ironic_uri": ironic,
	}
}

func (r *reader) readPlatform(f field, p pools) {
	reasons := retiredKeys()
	retired := slices.Sorted(maps.Keys(reasons))
	s := closedSection(f, slices.Concat(platformKeys(), retired)...)
	if s.Failed() {
		return
	}
	for _, key := range retired {
		if old := s.Get(key); old.IsSet() {
			old.Warnf("no longer needed: %s; remove it", reasons[key])
		}
	}
	r.readVIPs(s)
	r.readProvisioning(s)
	r.readBootstrap(s)
	r.bmcVerifyCA = s.Get("bmcVerifyCA")
	r.BMCVerifyCA = readCertificates(r.bmcVerifyCA)
	warnOfHiddenRoots(r.bmcVerifyCA, certs.Parse(r.BMCVerifyCA))
	for _, server := range s.Get("additionalNTPServers").List() {
		r.NTPServers = append(r.NTPServers,
			server.Require("a server").Matching("an IP address or a domain name", isIPOrDomain))
	}
	r.readClusterImage(s.Get("clusterOSImage"))
	r.readHosts(s.Get("hosts"), p)
	r.checkProvisioningFits(s)
}

func isIPOrDomain(s string) bool {
	_, ok := yamldoc.ParseIP(s)
	return ok || isDomain(strings.ToLower(s))
}

// readClusterImage holds the URL to the rule of the Provisioning record, which would else be refused at the hand-off.
func (r *reader) readClusterImage(f field) {
	r.ClusterOSImage = readImageURL(f)
	switch path, _, _ := strings.Cut(r.ClusterOSImage, "?"); {
	case path == "":
	case !strings.HasSuffix(path, ".qcow2.gz") && !strings.HasSuffix(path, ".qcow2.xz"):
		f.Errorf("the cluster refuses an image whose name doesn't end in .qcow2.gz or .qcow2.xz; " +
			"remove it, as hosts are installed from the live ISO")
	default:
		f.Warnf("no longer needed: hosts are installed from the live ISO; remove it")
	}
}

func readImageURL(f field) string {
	if f.Text() == "" {
		return ""
	}
	u, err := url.Parse(f.Text())
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		f.Errorf("is not an http or https URL")
	case !sha256Sum.MatchString(u.Query().Get("sha256")):
		f.Errorf("must end in ?sha256= and the image's 64-digit checksum")
	default:
		return f.Text()
	}
	return ""
}

func (r *reader) readBootstrap(s section) {
	b := &r.Bootstrap
	uri := s.renamed("libvirtURI", "libvirt_uri")
	b.LibvirtURI = cmp.Or(uri.Text(), "qemu:///system")
	if u, err := url.Parse(b.LibvirtURI); err != nil || u.Scheme == "" || strings.Contains(b.LibvirtURI, " ") {
		uri.Errorf("is not a URI such as qemu:///system or qemu+ssh://root@host/system")
	}
	b.ExternalBridge = cmp.Or(readInterfaceName(s.renamed("externalBridge", "external_bridge")), "baremetal")
	b.ProvisioningBridge = readInterfaceName(s.renamed("provisioningBridge", "provisioning_bridge"))
	if r.Provisioning.Mode != Disabled {
		b.ProvisioningBridge = cmp.Or(b.ProvisioningBridge, "provisioning")
	}
	b.ExternalMAC = s.Get("externalMACAddress").UnicastMAC()
	b.ProvisioningMAC = s.Get("provisioningMACAddress").UnicastMAC()
	if b.ExternalMAC != "" && b.ExternalMAC == b.ProvisioningMAC {
		s.Get("provisioningMACAddress").Errorf("is the same as externalMACAddress; " +
			"the bootstrap VM's two NICs need their own")
	}
	b.OSImage = readImageURL(s.Get("bootstrapOSImage"))
	r.readBootstrapAddress(s)
}

func (r *reader) readBootstrapAddress(s section) {
	b := &r.Bootstrap
	ip := s.Get("bootstrapExternalStaticIP")
	gateway := s.Get("bootstrapExternalStaticGateway")
	dns := s.Get("bootstrapExternalStaticDNS")
	r.staticIP = ip
	b.StaticIP, b.StaticGateway, b.StaticDNS = ip.IP(), gateway.IP(), dns.IP()
	// With no provisioning network the VM has one NIC, and both fields may give its address.
	if r.Provisioning.Mode != Disabled || b.StaticIP != r.Provisioning.BootstrapIP {
		r.claim(ip, b.StaticIP)
	}
	switch {
	case !ip.IsSet() && gateway.Or(dns).IsSet():
		gateway.Or(dns).Warnf("ignored without bootstrapExternalStaticIP; set that too, or remove this")
	case b.StaticIP.IsValid() && b.StaticGateway.IsValid() && b.StaticIP.Is4() != b.StaticGateway.Is4():
		gateway.Errorf("must be of the same IP family as bootstrapExternalStaticIP")
	}
}
