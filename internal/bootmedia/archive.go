package bootmedia

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"text/template"

	"github.com/metalstrap/metalstrap/images/agent"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/liveiso"
	"github.com/metalstrap/metalstrap/internal/netconfig"
	"github.com/metalstrap/metalstrap/internal/probe"
	"github.com/metalstrap/metalstrap/internal/readiness"
)

const (
	ironicCAPath = "/etc/ironic-ca.crt"
	// liveTrustPath is all that the live system trusts, as the agent's container sees it.
	liveTrustPath = "/mnt/coreos/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"
	clientIDPath  = "/etc/NetworkManager/conf.d/clientid.conf"
)

// agentSettings is what the templates in images/agent are filled with.
type agentSettings struct {
	Name, BootMAC        string
	Image, IPOptions     string
	IronicURL, MediaURL  string
	RootOnCDURL          string
	ProbeURL             string
	Inspection           bool
	CAFile               string
	MountCA, HasKeyfiles bool
}

// agentSetup makes the archive that turns a live system into one host's agent.
// Anyone with its URL can read a boot image, so it holds no pull secret, and of the proxy only the host and port.
type agentSetup struct {
	site     Site
	settings agentSettings
	keyfiles []netconfig.Keyfile
	plan     probe.Plan
	// err is the first failure to make a file.
	err error
}

func newAgentSetup(h host.Host, site Site, token, imageDigest string) (*agentSetup, error) {
	if err := site.check(h); err != nil {
		return nil, err
	}
	keyfiles, err := keyfilesOf(h)
	if err != nil {
		return nil, fmt.Errorf("networkConfig: %w", err)
	}
	registry, _ := site.registry()
	settings := agentSettings{
		Name:        h.Name,
		BootMAC:     h.BootMAC,
		Image:       path.Join(registry, token, repositoryName) + "@" + imageDigest,
		IPOptions:   site.ipOptions(),
		IronicURL:   strings.TrimSuffix(strings.TrimRight(site.IronicURL, "/"), "/v1"),
		MediaURL:    site.MediaURL,
		RootOnCDURL: site.MediaURL + hostFolder(token) + rootOnCDName,
		HasKeyfiles: len(keyfiles) > 0,
		Inspection:  site.Inspection,
	}
	settings.ProbeURL = settings.IronicURL + probe.Path
	if site.IronicCA != "" {
		settings.CAFile, settings.MountCA = ironicCAPath, true
	} else if site.Config.TrustBundle != "" {
		settings.CAFile = liveTrustPath
	}
	plan := readiness.Plan(site.Config, h, site.ReleaseImage, site.Inspection)
	return &agentSetup{site: site, settings: settings, keyfiles: keyfiles, plan: plan}, nil
}

func keyfilesOf(h host.Host) ([]netconfig.Keyfile, error) {
	if h.NetworkConfig == nil {
		return nil, nil
	}
	network, problems := netconfig.Parse(h.NetworkConfig)
	if err := problems.Err(); err != nil {
		return nil, err
	}
	network.KeepVisible(h.BootMAC)
	return network.Keyfiles()
}

func (a *agentSetup) archive() ([]byte, error) {
	config, err := a.ignition().marshal()
	if err != nil {
		return nil, err
	}
	files := append(a.initramfsNetwork(), liveiso.File{Path: "config.ign", Mode: 0o600, Content: config})
	return liveiso.Archive(files), a.err
}

// initramfsNetwork is the network that fetches the root, before Ignition has written anything.
func (a *agentSetup) initramfsNetwork() []liveiso.File {
	const folder = "etc/coreos-firstboot-network/"
	files := []liveiso.File{{Path: clientIDPath[1:], Mode: 0o644, Content: []byte(a.render("clientid.conf"))}}
	for _, keyfile := range a.keyfiles {
		files = append(files, liveiso.File{Path: folder + keyfile.Name, Mode: 0o600, Content: []byte(keyfile.Content)})
	}
	if len(a.keyfiles) > 0 && a.site.onProvisioningNetwork() {
		const name = "metalstrap-provisioning.nmconnection"
		files = append(files, liveiso.File{Path: folder + name, Mode: 0o600, Content: []byte(a.render(name))})
	}
	return files
}

func (a *agentSetup) ignition() *ignition {
	config := &ignition{}
	for _, unit := range []string{"ironic-agent.service", "root-on-cd.service"} {
		config.enable(unit, a.render(unit))
	}
	config.write("/etc/ironic-python-agent.conf", 0o644, a.render("ironic-python-agent.conf"))
	config.write("/etc/catch-up-clock.sh", 0o644, a.render("catch-up-clock.sh"))
	if a.settings.MountCA {
		config.write(ironicCAPath, 0o644, a.site.IronicCA)
	}
	if bundle := a.site.Config.TrustBundle; bundle != "" {
		config.write("/etc/pki/ca-trust/source/anchors/ca.crt", 0o644, bundle)
	}
	if keys := a.site.Config.SSHKeys; len(keys) > 0 {
		config.authorize(keys)
	}
	a.addNetwork(config)
	a.addProbe(config)
	a.keepDisksIdle(config)
	return config
}

func (a *agentSetup) addProbe(config *ignition) {
	const folder = "/etc/metalstrap/"
	for _, unit := range []string{"metalstrap-probe.service", "metalstrap-requests.service"} {
		config.enable(unit, a.render(unit))
	}
	plan, err := json.Marshal(a.plan)
	a.err = cmp.Or(a.err, err)
	config.write(folder+"probe.json", 0o644, string(plan))
	config.write(folder+"probe.curlrc", 0o644, a.render("probe.curlrc"))
	config.write(folder+"probe.sh", 0o644, a.script("probe.sh"))
	if !a.site.Inspection {
		config.write(folder+"wipe.sh", 0o644, a.script("wipe.sh"))
	}
}

// keepDisksIdle stops the live system from activating the LVM and software RAID that it finds on used disks.
func (a *agentSetup) keepDisksIdle(config *ignition) {
	config.write("/etc/mdadm.conf", 0o644, a.render("mdadm.conf"))
	config.write("/etc/lvm/lvmlocal.conf", 0o644, a.render("lvmlocal.conf"))
	// This unit of CoreOS's would put every volume on LVM's list of devices, which overrides the filter.
	config.mask("coreos-populate-lvmdevices.service")
}

func (a *agentSetup) addNetwork(config *ignition) {
	config.write(clientIDPath, 0o644, a.render("clientid.conf"))
	config.write("/etc/NetworkManager/dispatcher.d/01-hostname", 0o744, a.render("01-hostname"))
	for _, keyfile := range a.keyfiles {
		config.write("/etc/NetworkManager/system-connections/"+keyfile.Name, 0o600, keyfile.Content)
	}
	if _, line := a.site.registry(); line != "" {
		config.appendTo("/etc/hosts", line)
	}
	if servers := a.site.Config.NTPServers; len(servers) > 0 {
		config.appendTo("/etc/chrony.conf", "\nserver "+strings.Join(servers, " iburst\nserver ")+" iburst\n")
	}
}

func (a *agentSetup) script(name string) string {
	text, err := agent.Scripts.ReadFile(name)
	a.err = cmp.Or(a.err, err)
	return string(text)
}

func (a *agentSetup) render(name string) string {
	var text strings.Builder
	parsed, err := template.ParseFS(agent.Templates, name+".tmpl")
	if err == nil {
		err = parsed.Execute(&text, a.settings)
	}
	a.err = cmp.Or(a.err, err)
	return text.String()
}
