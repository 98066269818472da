package ignition

import (
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/systemd"
)

const (
	daemonUnit   = "metalstrap.service"
	progressUnit = "progress.service"
	pivotUnit    = "release-image-pivot.service"
	firewallUnit = "metalstrap-firewall.service"
	diskUnit     = "metalstrap-disk.service"
	mountUnit    = "run-metalstrap-disk.mount"
	// dropInName is that of each of our drop-ins.
	dropInName = "10-metalstrap.conf"

	openPortsScript = "/usr/local/bin/metalstrap-open-ports"
	readDiskScript  = "/usr/local/bin/metalstrap-read-disk"
)

// pullUnits are the stock units that download from the release's registry, and retry without end.
// Until they are through, our unit or the bootstrap can't start, and only their output says why.
func pullUnits() []string {
	return []string{"node-image-pull.service", "node-image-overlay.service", "release-image.service", pivotUnit}
}

// removeOurs undoes an earlier run. The user's own drop-ins for our units stay.
func (d document) removeOurs() {
	d.section("storage").remove("files", func(file object) bool {
		return strings.HasPrefix(file.path(), InstallDir+"/") ||
			slices.Contains([]string{openPortsScript, readDiskScript, ourKeyfile, unmanagedConf}, file.path())
	})
	d.section("storage").remove("directories", func(folder object) bool { return folder.path() == InstallDir })
	d.section("systemd").remove("units", func(unit object) bool {
		unit.remove("dropins", func(dropIn object) bool { return dropIn.text("name") == dropInName })
		if slices.Contains(pullUnits(), unit.text("name")) {
			return holdsNothing(unit)
		}
		if !slices.Contains([]string{daemonUnit, firewallUnit, diskUnit, mountUnit}, unit.text("name")) {
			return false
		}
		delete(unit, "contents")
		delete(unit, "enabled")
		return len(unit.list("dropins")) == 0
	})
}

// holdsNothing reports whether a unit's entry has only its name, and no drop-in.
func holdsNothing(unit object) bool {
	for key := range unit {
		if key != "name" && key != "dropins" {
			return false
		}
	}
	return len(unit.list("dropins")) == 0
}

func (d document) addUnits() {
	console := embedded("bootstrap/console.conf")
	inVM := console + embedded("bootstrap/restart.conf")
	if d.hasService(pivotUnit) {
		inVM += embedded("bootstrap/after-pivot.conf")
	}
	d.enable(daemonUnit, embedded(daemonUnit))
	d.addDropIn(daemonUnit, inVM)
	d.enable(firewallUnit, embedded("bootstrap/"+firewallUnit))
	d.write(openPortsScript, executable, []byte(embedded("bootstrap/open-ports.sh")))
	if d.unit(progressUnit) != nil {
		d.addDropIn(progressUnit, embedded("bootstrap/progress.conf"))
	}
	for _, name := range pullUnits() {
		if d.hasService(name) {
			d.addDropIn(name, console)
		}
	}
}

// hasService looks among the units and the files, as the installer writes both. It leaves a unit
// blank where the release has no use for it.
func (d document) hasService(name string) bool {
	return strings.TrimSpace(d.unit(name).text("contents")) != "" || d.file("/etc/systemd/system/"+name) != nil
}

// entry returns the unit's entry, which it makes if there is none.
func (d document) entry(name string) object {
	if d.unit(name) == nil {
		d.section("systemd").add("units", map[string]any{"name": name})
	}
	return d.unit(name)
}

func (d document) define(name, contents string) object {
	unit := d.entry(name)
	unit["contents"] = contents
	return unit
}

func (d document) enable(name, contents string) { d.define(name, contents)["enabled"] = true }

func (d document) addDropIn(unit, contents string) {
	d.entry(unit).add("dropins", map[string]any{"name": dropInName, "contents": contents})
}

func embedded(name string) string {
	text, err := systemd.Files.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return string(text)
}
