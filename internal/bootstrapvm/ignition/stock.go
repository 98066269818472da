package ignition

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/metalstrap/metalstrap/internal/installconfig"
)

// The stock provisioning stack, by name. Drop-ins and links go with their unit.
var (
	stockUnit = regexp.MustCompile(`^(ironic(-httpd|-dnsmasq|-ramdisk-logs|-inspector|-volume)?|` +
		`image-customization|metal3-baremetal-operator|build-(ironic|metal3)-env|extract-machine-os|` +
		`provisioning-interface|master-bmh-update|wait-iptables-init)\.(service|container|volume)(\.d)?$`)
	stockFile = regexp.MustCompile(`^(/etc/(ironic|ironic-network|metal3)\.env|/opt/metal3/auth/.*|/usr/local/bin/` +
		`(build-(ironic|metal3)-env|dhcp-filter|extract-machine-os|master-bmh-update|prov-iptables|` +
		`setup-image-data|start-provisioning-nic)\.sh)$`)
)

// The signs of a stack that has other names.
var (
	unitFolder   = regexp.MustCompile(`^/etc/(containers/systemd|systemd/(system|user)|kubernetes/manifests)/`)
	scriptFolder = regexp.MustCompile(`^/(usr/local|var/usrlocal)/s?bin/`)
	suspectName  = regexp.MustCompile(`(?i)ironic|metal3|baremetal-operator|\bbmh\b`)
	suspectUnit  = regexp.MustCompile(`(?im)^[\s-]*(Exec\w*|Image|Requires|Requisite|BindsTo|Wants|Upholds)\s*[=:]` +
		`.*(ironic|metal3-|baremetal-operator)`)
	// Scripts that only gather logs name Ironic too.
	suspectScript = regexp.MustCompile(`(?m)^[^#\n]*(runironic|image_for\s+["']?(ironic|baremetal-operator)|` +
		`systemctl\s.*start\s.*(ironic|metal3-)|podman\s+run\s.*(ironic|baremetal-operator)|master-bmh-update\.done)`)
)

// removeStock leaves metalstrap as the hosts' only manager, or fails.
func (d document) removeStock(config *installconfig.Config) (removed []string, err error) {
	d.section("systemd").remove("units", func(unit object) bool {
		stock := stockUnit.MatchString(unit.text("name"))
		if stock {
			removed = append(removed, unit.text("name"))
		}
		return stock
	})
	for _, kind := range []string{"files", "links"} {
		d.section("storage").remove(kind, func(entry object) bool {
			stock := isStockPath(entry.path())
			if stock {
				removed = append(removed, entry.path())
			}
			return stock
		})
	}
	manifests, err := d.removeHostManifests(config)
	return append(removed, manifests...), errors.Join(err, d.checkNoOtherStack())
}

func isStockPath(name string) bool {
	if unitFolder.MatchString(name) {
		return stockUnit.MatchString(path.Base(name)) || stockUnit.MatchString(path.Base(path.Dir(name)))
	}
	return stockFile.MatchString(name)
}

func (d document) checkNoOtherStack() error {
	var suspects []string
	for _, unit := range d.units() {
		if unit["mask"] != true && isSuspectUnit(unit) {
			suspects = append(suspects, unit.text("name"))
		}
	}
	for _, file := range d.files() {
		if suspect, err := isSuspectFile(file); err != nil {
			return err
		} else if suspect {
			suspects = append(suspects, file.path())
		}
	}
	if len(suspects) > 0 {
		return fmt.Errorf("it starts a provisioning stack that this metalstrap doesn't know, "+
			"and two managers must never share a host: %s. "+
			"Use a metalstrap that knows this release, or take these out of the file", strings.Join(suspects, ", "))
	}
	if d.unit("bootkube.service") != nil && d.unit(progressUnit) == nil {
		return errors.New("it has no " + progressUnit + ", so bootstrap-complete can't be held back " +
			"until the hand-off is done. Use a metalstrap that knows this release")
	}
	return nil
}

func isSuspectUnit(unit object) bool {
	text := unit.text("contents")
	for _, dropIn := range unit.list("dropins") {
		text += "\n" + dropIn.text("contents")
	}
	return suspectName.MatchString(unit.text("name")) || suspectUnit.MatchString(joinLines(text))
}

func isSuspectFile(file object) (bool, error) {
	switch name := file.path(); {
	case unitFolder.MatchString(name):
		text, err := content(file)
		return suspectName.MatchString(name) || suspectUnit.MatchString(joinLines(string(text))), err
	case scriptFolder.MatchString(name):
		// A site's own tool may come from a URL, and then goes by its name.
		text, _ := content(file)
		return suspectName.MatchString(name) || suspectScript.MatchString(joinLines(string(text))), nil
	}
	return false, nil
}

func joinLines(text string) string { return strings.ReplaceAll(text, "\\\n", " ") }
