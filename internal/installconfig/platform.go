package installconfig

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	sha256Sum     = regexp.MustCompile(`^[0-9a-fA-F]{64}$`)
	interfaceName = regexp.MustCompile(`^[\w.-]{1,15}$`)
)

const wantInterfaceName = "an interface name of at most 15 letters, digits, dots, hyphens and underscores"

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
		"deployKernel": agent, "deployRamdisk": agent, "dnsVIP": dns, "dns_vip": dns, "ironicURI": ironic, "ironic_uri": ironic,
	}
}

func (r *reader) readPlatform(f field, p pools) {
	reasons := retiredKeys()
	retired := slices.Sorted(maps.Keys(reasons))
	s := f.closed(slices.Concat(platformKeys(), retired)...)
	if s.failed() {
		return
	}
	for _, key := range retired {
		if old := s.get(key); old.isSet() {
			old.warnf("no longer needed: %s; remove it", reasons[key])
		}
	}
	r.readVIPs(s)
	r.readProvisioning(s)
	r.readBootstrap(s)
	r.BMCVerifyCA = readCertificates(s.get("bmcVerifyCA"))
	for _, server := range s.get("additionalNTPServers").list() {
		r.NTPServers = append(r.NTPServers, server.require("a server").matching("an IP address or a domain name", isIPOrDomain))
	}
	r.readClusterImage(s.get("clusterOSImage"))
	r.readHosts(s.get("hosts"), p)
	r.checkProvisioningFits(s)
}

func isIPOrDomain(s string) bool {
	_, ok := parseIP(s)
	return ok || isDomain(strings.ToLower(s))
}

// readClusterImage holds the URL to the rule of the Provisioning record, which would else be refused at the hand-off.
func (r *reader) readClusterImage(f field) {
	r.ClusterOSImage = readImageURL(f)
	switch path, _, _ := strings.Cut(r.ClusterOSImage, "?"); {
	case path == "":
	case !strings.HasSuffix(path, ".qcow2.gz") && !strings.HasSuffix(path, ".qcow2.xz"):
		f.errorf("the cluster refuses an image whose name doesn't end in .qcow2.gz or .qcow2.xz; remove it, as hosts are installed from the live ISO")
	default:
		f.warnf("no longer needed: hosts are installed from the live ISO; remove it")
	}
}

func readImageURL(f field) string {
	if f.text() == "" {
		return ""
	}
	u, err := url.Parse(f.text())
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		f.errorf("is not an http or https URL")
	case !sha256Sum.MatchString(u.Query().Get("sha256")):
		f.errorf("must end in ?sha256= and the image's 64-digit checksum")
	default:
		return f.text()
	}
	return ""
}

func (r *reader) readBootstrap(s section) {
	b := &r.Bootstrap
	uri := s.renamed("libvirtURI", "libvirt_uri")
	b.LibvirtURI = cmp.Or(uri.text(), "qemu:///system")
	if u, err := url.Parse(b.LibvirtURI); err != nil || u.Scheme == "" || strings.Contains(b.LibvirtURI, " ") {
		uri.errorf("is not a URI such as qemu:///system or qemu+ssh://root@host/system")
	}
	b.ExternalBridge = cmp.Or(s.renamed("externalBridge", "external_bridge").matching(wantInterfaceName, interfaceName.MatchString), "baremetal")
	b.ProvisioningBridge = s.renamed("provisioningBridge", "provisioning_bridge").matching(wantInterfaceName, interfaceName.MatchString)
	if r.Provisioning.Mode != Disabled {
		b.ProvisioningBridge = cmp.Or(b.ProvisioningBridge, "provisioning")
	}
	b.ExternalMAC, b.ProvisioningMAC = readVMMAC(s.get("externalMACAddress")), readVMMAC(s.get("provisioningMACAddress"))
	if b.ExternalMAC != "" && b.ExternalMAC == b.ProvisioningMAC {
		s.get("provisioningMACAddress").errorf("is the same as externalMACAddress; the bootstrap VM's two NICs need their own")
	}
	b.OSImage = readImageURL(s.get("bootstrapOSImage"))
	r.readBootstrapAddress(s)
}

func readVMMAC(f field) string {
	mac := f.mac()
	if mac != "" && strings.ContainsAny(mac[1:2], "13579bdf") {
		f.errorf("%s is a multicast address, which libvirt refuses; begin it with 52:54:00", mac)
	}
	return mac
}

func (r *reader) readBootstrapAddress(s section) {
	b := &r.Bootstrap
	ip, gateway, dns := s.get("bootstrapExternalStaticIP"), s.get("bootstrapExternalStaticGateway"), s.get("bootstrapExternalStaticDNS")
	b.StaticIP, b.StaticGateway, b.StaticDNS = ip.ip(), gateway.ip(), dns.ip()
	// With no provisioning network the VM has one NIC, and both fields may give its address.
	if r.Provisioning.Mode != Disabled || b.StaticIP != r.Provisioning.BootstrapIP {
		r.claim(ip, b.StaticIP)
	}
	switch {
	case !ip.isSet() && gateway.or(dns).isSet():
		gateway.or(dns).warnf("ignored without bootstrapExternalStaticIP; set that too, or remove this")
	case b.StaticIP.IsValid() && !gateway.isSet():
		ip.warnf("the bootstrap VM will have no default route; set bootstrapExternalStaticGateway")
	case b.StaticIP.IsValid() && b.StaticGateway.IsValid() && b.StaticIP.Is4() != b.StaticGateway.Is4():
		gateway.errorf("must be of the same IP family as bootstrapExternalStaticIP")
	}
}
