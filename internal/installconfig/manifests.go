package installconfig

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/bootstrapign"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/yamldoc"
)

// OSStreamLabel is the label by which a BareMetalHost names the OS stream that its host runs.
const OSStreamLabel = "coreos.openshift.io/stream"

const (
	// ManifestDisagrees is a host's manifest in bootstrap.ign that says something other than the config.
	ManifestDisagrees finding.Cause = "host-manifest-disagrees"
	// ManifestOutdated is a manifest of a host that we install, which differs only because the config has been
	// corrected since. The config counts.
	ManifestOutdated finding.Cause = "host-manifest-outdated"
	// ManifestUnsupported is a manifest of a host that we install, which asks for something that we don't do.
	ManifestUnsupported finding.Cause = "host-manifest-unsupported"
	// OSStreamConflict is a host whose manifest names another OS stream than the cluster's.
	OSStreamConflict finding.Cause = "os-stream-conflict"
)

func (d *Directory) checkOSStream() Problems {
	for _, h := range d.Config.Hosts {
		labelled := d.Config.HostMetadata[h.Name].Labels[OSStreamLabel]
		if h.Install && labelled != "" && labelled != d.Config.OSImageStream {
			return problemAt(inFile(bootstrapFile), Error, OSStreamConflict, "the manifest of %s has the OS stream %q, "+
				"but the hosts would be given %q; set osImageStream to the one that you want, and create the "+
				"Ignition configs again", h.Name, labelled, d.Config.OSImageStream)
		}
	}
	return nil
}

// checkManifests compares bootstrap.ign's BareMetalHosts with the config. Those of the hosts that we install are
// replaced with records made from the config, so an edit in one would be lost. The rest reach the cluster as they are.
func (d *Directory) checkManifests() Problems {
	if d.Problems.HasErrors() {
		// A config that was only partly read would differ for no reason.
		return nil
	}
	present, original := indexHosts(d.Config), indexHosts(cmp.Or(d.bootstrap.original, &Config{}))
	var problems Problems
	for _, m := range d.bootstrap.manifests {
		mac, _ := yamldoc.ParseMAC(m.Spec.BootMACAddress)
		h, found := present.find(m.Metadata.Name, mac)
		was, isOriginal := original.byName[m.Metadata.Name]
		at := inFile(bootstrapFile)
		switch name := path.Base(m.File); {
		case found && h.Install:
			problems = append(problems, checkReplaced(m, h, was)...)
		case m.IsControlPlane() && isOriginal:
			problems = append(problems, problemAt(at, Warning, ManifestOutdated, "%s makes %s a control-plane host, "+
				"which it no longer is in the config; the config counts", name, m.Metadata.Name)...)
		case m.IsControlPlane():
			problems = append(problems, problemAt(at, Error, ManifestDisagrees, "%s makes %q a control-plane host, "+
				"and the config doesn't; use the config that it was made from, or %s", name, m.Metadata.Name, regenerate)...)
		case found:
			problems = append(problems, checkKept(m, h)...)
		}
	}
	return problems
}

// checkReplaced tells an edit to the manifest from a correction of the config by what the host was at first.
func checkReplaced(m bootstrapign.HostManifest, h, was host.Host) Problems {
	at, name := inFile(bootstrapFile), path.Base(m.File)
	var problems Problems
	if fields := unsupportedFields(m); len(fields) > 0 {
		problems = problemAt(at, Error, ManifestUnsupported, "%s gives %s its own %s, which metalstrap doesn't apply. "+
			"Put what a host needs into %s.ign, a MachineConfig or its networkConfig, make RAID and firmware "+
			"settings through the BMC, and create the Ignition configs again without this edit",
			name, h.Name, strings.Join(fields, " and "), h.Role)
	}
	written, before := settingsOfManifest(m, true), settingsOfHost(was)
	var edited, outdated []string
	for i, setting := range settingsOfHost(h) {
		switch {
		case written[i].value == "" || written[i] == setting:
		case written[i] == before[i]:
			outdated = append(outdated, setting.key)
		default:
			edited = append(edited, describeDifference(written[i], setting))
		}
	}
	if len(edited) > 0 {
		return append(problems, problemAt(at, Error, ManifestDisagrees, "%s disagrees with the config about %s: %s. "+
			"metalstrap installs from the config, so make the config say the same, or create the Ignition configs again",
			name, h.Name, strings.Join(edited, "; "))...)
	}
	if len(outdated) > 0 {
		return append(problems, problemAt(at, Warning, ManifestOutdated, "the config's %s of %s changed after this "+
			"file was made; the config counts", strings.Join(outdated, " and "), h.Name)...)
	}
	return problems
}

// checkKept lets the manifest of a host that is left to the cluster say more than the config does.
func checkKept(m bootstrapign.HostManifest, h host.Host) Problems {
	written := settingsOfManifest(m, false)
	var differences []string
	for i, setting := range settingsOfHost(h) {
		if written[i].value != "" && setting.value != "" && written[i] != setting {
			differences = append(differences, describeDifference(written[i], setting))
		}
	}
	if len(differences) == 0 {
		return nil
	}
	return problemAt(inFile(bootstrapFile), Error, ManifestDisagrees, "%s disagrees with the config about %s: %s. "+
		"The cluster gets the manifest, so write the right values in the config as they are shown here, in quotes, "+
		"and create the Ignition configs again", path.Base(m.File), h.Name, strings.Join(differences, "; "))
}

// setting is something that both a manifest and the config say of a host, spelt so that the two can be compared.
type setting struct{ key, value string }

func describeDifference(written, configured setting) string {
	value := written.value
	if strings.ContainsFunc(value, unicode.IsControl) {
		value = strconv.Quote(value)
	}
	return fmt.Sprintf("%s is %s there, and %s in the config", written.key, value,
		cmp.Or(configured.value, "not set"))
}

func settings(name, mac, mode string, address bmc.Address, hints host.Hints) []setting {
	disk := ""
	if !hints.IsEmpty() {
		disk = "{" + hints.String() + "}"
	}
	return []setting{
		{"name", name}, {"bootMACAddress", mac}, {"bootMode", mode}, {"bmc.address", address.Text},
		{"rootDeviceHints", disk},
	}
}

func settingsOfHost(h host.Host) []setting {
	return settings(h.Name, h.BootMAC, string(h.BootMode), h.BMC.Address, *cmp.Or(h.Hints, &host.Hints{}))
}

// settingsOfManifest reads a manifest as the config is read. A WWN is only put right where the manifest won't
// reach the cluster, which needs it as Linux spells it.
func settingsOfManifest(m bootstrapign.HostManifest, replaced bool) []setting {
	var node yaml.Node
	// A map of strings can always be encoded.
	_ = node.Encode(m.Spec.RootDeviceHints)
	hints := readHints(openSection(yamldoc.Root(&node), hintKeys()...))
	for key, wwn := range map[string]*string{
		"wwn": &hints.WWN, "wwnWithExtension": &hints.WWNWithExtension, "wwnVendorExtension": &hints.WWNVendorExtension,
	} {
		written := m.Spec.RootDeviceHints[key]
		number, err := strconv.ParseUint(written, 10, 64)
		switch {
		case !replaced && !strings.EqualFold(written, *wwn):
			*wwn = written
		case err == nil && len(written) > len("5000c500a1b2c3d4"):
			// The installer takes a WWN without quotes for a number, and writes it in decimal.
			*wwn = fmt.Sprintf("0x%016x", number)
		}
	}
	mac, _ := yamldoc.ParseMAC(m.Spec.BootMACAddress)
	// An address that can't be read may hold a password, and is left out.
	address, _ := bmc.ParseAddress(m.Spec.BMC.Address)
	return settings(m.Metadata.Name, mac, m.Spec.BootMode, address, hints)
}

// unsupportedFields returns what a manifest asks for beyond what the installer writes.
func unsupportedFields(m bootstrapign.HostManifest) []string {
	var fields []string
	if name := m.Spec.UserData.Name; name != "" && !stockUserData.MatchString(name) {
		fields = append(fields, "userData")
	}
	if name := m.Spec.NetworkDataName; name != "" && name != m.Metadata.Name+"-network-config-secret" {
		fields = append(fields, "preprovisioningNetworkDataName")
	}
	for _, key := range []string{"networkData", "metaData", "image", "raid", "firmware"} {
		if value, _ := m.Spec.Rest[key].(map[string]any); len(value) > 0 {
			fields = append(fields, key)
		}
	}
	return fields
}

var stockUserData = regexp.MustCompile(`^(master|arbiter|worker)-user-data(-managed)?$`)
