package bootmedia_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/bootmedia"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

const agentConf = "/etc/ironic-python-agent.conf"

func TestTheAgentGetsTheSitesSettingsAndNoSecret(t *testing.T) {
	f := newFixture(t, coreos.Options{}, false)
	proxy := secret.New("http://u:hunter2@proxy")
	f.site.ReleaseImage = "registry.example.com/release:1"
	f.site.Config = &installconfig.Config{
		MachineNetworks: []netip.Prefix{netip.MustParsePrefix("2001:db8::/64"), netip.MustParsePrefix("192.0.2.0/24")},
		NTPServers:      []string{"ntp.example.com", "2001:db8::123"},
		SSHKeys:         []string{"ssh-ed25519 AAAA one", "ssh-ed25519 AAAA one"},
		TrustBundle:     "the site's CA\n",
		PullSecret:      secret.New("hunter2"),
		Proxy:           installconfig.Proxy{HTTP: proxy, HTTPS: proxy},
	}
	h := newHost(0, bmc.VirtualMedia)
	h.BMC.Password = secret.New("hunter2")
	boot := f.boot(h)
	files := applied(t, boot)
	must.Contain(t, files[agentConf], "\napi_url = https://127.0.0.1:6385/hosts/abc\n", "\ncafile = /etc/ironic-ca.crt\n",
		"\ninspection_callback_url = https://127.0.0.1:6385/hosts/abc/v1/continue_inspection\n")
	must.Contain(t, files["ironic-agent.service"], "src=/etc/ironic-ca.crt,dst=/etc/ironic-ca.crt ",
		"IPA_COREOS_IP_OPTIONS=ip=dhcp,dhcp6 ", "IPA_COREOS_COPY_NETWORK=false ", "@"+f.agent.Digest+"\n")
	must.Contain(t, files["/etc/ironic-ca.crt"], "our CA\n")
	must.Contain(t, files["/etc/pki/ca-trust/source/anchors/ca.crt"], "the site's CA\n")
	must.Contain(t, files["/etc/chrony.conf"], "\nserver ntp.example.com iburst\nserver 2001:db8::123 iburst\n")
	must.Contain(t, string(boot.Files["config.ign"]), `"name":"core","sshAuthorizedKeys":["ssh-ed25519 AAAA one"]`)
	everything := fmt.Sprintf("%s %s %s", files, boot.Files["config.ign"], boot.Arguments)
	for _, unwanted := range []string{"hunter2", "insecure", "PROXY"} {
		if strings.Contains(everything, unwanted) {
			t.Errorf("the image holds %q", unwanted)
		}
	}
}

func TestAnIronicOfTheSiteIsVerifiedByTheTrustBundle(t *testing.T) {
	f := newFixture(t, coreos.Options{}, false)
	f.site.IronicCA, f.site.IronicURL, f.site.Config.TrustBundle = "", "https://ironic.example.com/baremetal/v1/", "a CA"
	must.Contain(t, applied(t, f.boot(newHost(0, bmc.VirtualMedia)))[agentConf],
		"\napi_url = https://ironic.example.com/baremetal\n", "\ncafile = /mnt/coreos/etc/pki/ca-trust/extracted/")
}

func TestAStaticNetworkIsUpInTheInitramfsAndTheLiveSystem(t *testing.T) {
	const early, fallback = "etc/coreos-firstboot-network/", "metalstrap-provisioning.nmconnection"
	f := newFixture(t, coreos.Options{}, false)
	h := newHost(0, bmc.PXE)
	h.NetworkConfig = []byte(staticNetwork)
	boot := f.boot(h)
	files := applied(t, boot)
	must.Contain(t, string(boot.Files[early+"eno1.nmconnection"]), "192.0.2.10/24")
	must.Contain(t, files["/etc/NetworkManager/system-connections/eno1.nmconnection"], "192.0.2.10/24")
	must.Contain(t, files["ironic-agent.service"], "IPA_COREOS_COPY_NETWORK=true ")
	if boot.Files[early+fallback] != nil {
		t.Error("there is a profile for a provisioning network that isn't used")
	}

	f.site.Config.Provisioning = installconfig.Provisioning{
		Mode: installconfig.Managed, CIDR: netip.MustParsePrefix("127.0.0.0/24"),
	}
	boot = f.boot(h)
	must.Contain(t, string(boot.Files[early+fallback]), "mac-address="+h.BootMAC, "method=auto")
	if _, found := applied(t, boot)["/etc/NetworkManager/system-connections/"+fallback]; found {
		t.Error("the provisioning profile would be copied to the installed system")
	}
}

func TestIPv6GetsBracketsAndANameForPodman(t *testing.T) {
	f := newFixture(t, coreos.Options{}, false)
	f.site.MediaURL, f.site.IronicURL = "http://[::1]:6180", "https://[::1]:6385"
	f.site.Config.MachineNetworks = []netip.Prefix{netip.MustParsePrefix("2001:db8::/64")}
	boot := f.boot(newHost(0, bmc.VirtualMedia))
	files := applied(t, boot)
	must.Contain(t, strings.Join(boot.Arguments, " "), "coreos.live.rootfs_url=http://[::1]:6180/hosts/")
	must.Contain(t, files["ironic-agent.service"], " metalstrap.internal:6180/", "IPA_COREOS_IP_OPTIONS=ip=dhcp6 ")
	must.Contain(t, files["/etc/hosts"], "\n::1 metalstrap.internal\n")
}

func TestTextThatAUnitScriptOrConfigWouldActOnIsRefused(t *testing.T) {
	f := newFixture(t, coreos.Options{}, false)
	for field, spoil := range map[string]func(*host.Host, *bootmedia.Site, string){
		"name":       func(h *host.Host, _ *bootmedia.Site, text string) { h.Name += text },
		"MAC":        func(h *host.Host, _ *bootmedia.Site, text string) { h.BootMAC += text },
		"media URL":  func(_ *host.Host, s *bootmedia.Site, text string) { s.MediaURL += text },
		"Ironic URL": func(_ *host.Host, s *bootmedia.Site, text string) { s.IronicURL += text },
		"NTP name":   func(_ *host.Host, s *bootmedia.Site, text string) { s.Config.NTPServers = []string{"ntp" + text} },
		"NTP zone": func(_ *host.Host, s *bootmedia.Site, text string) {
			s.Config.NTPServers = []string{"fe80::1%" + text}
		},
	} {
		for _, text := range []string{
			"\n", "\nExecStart=x", "\r", " --rm", "'", `"`, `\`, "$(x)", "${x}", "`x`", "%h", ";", "||", "#", ",b", "\x00",
		} {
			h, site := newHost(0, bmc.PXE), f.site
			site.Config = &installconfig.Config{}
			spoil(&h, &site, text)
			if _, err := f.tryAdd(h, site); err == nil {
				t.Errorf("a %s with %q was taken", field, text)
			}
		}
	}
	f.site.IronicURL = "https://admin:hunter2@127.0.0.1:6385"
	if _, err := f.tryAdd(newHost(0, bmc.PXE), f.site); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a URL with a password gives: %v", err)
	}
}

func TestAnIgnitionThatDoesNotFitIsAnErrorAndLeavesNoOldImage(t *testing.T) {
	f := newFixture(t, coreos.Options{}, false)
	h := newHost(0, bmc.VirtualMedia)
	media := f.add(h)
	noise := make([]byte, 300<<10)
	_, _ = rand.Read(noise)
	f.site.Config.TrustBundle = string(noise)
	_, err := f.tryAdd(h, f.site)
	must.Contain(t, fmt.Sprint(err), "doesn't fit", "room for 262144", "additionalTrustBundle")
	f.wantStatus(http.StatusNotFound, http.MethodGet, media.ISO)
}
