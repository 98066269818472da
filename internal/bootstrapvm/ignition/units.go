package ignition

import (
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/systemd"
)

const (
	daemonUnit   = "metalstrap.service"
	progressUnit = "progress.service"
	firewallUnit = "metalstrap-firewall.service"
	diskUnit     = "metalstrap-disk.service"
	mountUnit    = "run-metalstrap-disk.mount"
	// dropInName is that of each of our drop-ins.
	dropInName = "10-metalstrap.conf"

	openPortsScript = "/usr/local/bin/metalstrap-open-ports"
	readDiskScript  = "/usr/local/bin/metalstrap-read-disk"
)

// removeOurs undoes an earlier run. The user's own drop-ins for our units stay.
func (d document) removeOurs() {
	d.section("storage").remove("files", func(file object) bool {
		return strings.HasPrefix(file.path(), InstallDir+"/") ||
			slices.Contains([]string{openPortsScript, readDiskScript, ourKeyfile, unmanagedConf}, file.path())
	})
	d.section("storage").remove("directories", func(folder object) bool { return folder.path() == InstallDir })
	d.section("systemd").remove("units", func(unit object) bool {
		unit.remove("dropins", func(dropIn object) bool { return dropIn.text("name") == dropInName })
		if !slices.Contains([]string{daemonUnit, firewallUnit, diskUnit, mountUnit}, unit.text("name")) {
			return false
		}
		delete(unit, "contents")
		delete(unit, "enabled")
		return len(unit.list("dropins")) == 0
	})
}

func (d document) addUnits() {
	d.enable(daemonUnit, embedded(daemonUnit))
	d.addDropIn(daemonUnit, embedded("bootstrap/console.conf"))
	d.enable(firewallUnit, embedded("bootstrap/"+firewallUnit))
	d.write(openPortsScript, executable, []byte(embedded("bootstrap/open-ports.sh")))
	if d.unit(progressUnit) != nil {
		d.addDropIn(progressUnit, embedded("bootstrap/progress.conf"))
	}
}

func (d document) define(name, contents string) object {
	if d.unit(name) == nil {
		d.section("systemd").add("units", map[string]any{"name": name})
	}
	unit := d.unit(name)
	unit["contents"] = contents
	return unit
}

func (d document) enable(name, contents string) { d.define(name, contents)["enabled"] = true }

func (d document) addDropIn(unit, contents string) {
	d.unit(unit).add("dropins", map[string]any{"name": dropInName, "contents": contents})
}

func embedded(name string) string {
	text, err := systemd.Files.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return string(text)
}
