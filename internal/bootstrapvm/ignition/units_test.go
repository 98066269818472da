package ignition

import (
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/stock"
)

const oneShot = "[Service]\nType=oneshot\nExecStart=/bin/true\n"

// ourDropIn returns the text of our drop-in for a unit, or "".
func (d document) ourDropIn(unit string) string {
	isOurs := func(dropIn object) bool { return dropIn.text("name") == dropInName }
	return find(d.unit(unit).list("dropins"), isOurs).text("contents")
}

func TestThePullsBeforeOurUnitPrintToTheConsole(t *testing.T) {
	o := options(t, stockIgnition(stock.Options{
		Files: map[string]string{"/etc/systemd/system/node-image-pull.service": oneShot},
		Units: map[string]string{"release-image.service": oneShot},
	}))
	first, output := build(t, o)
	for _, unit := range []string{"node-image-pull.service", "release-image.service"} {
		must.Contain(t, output.ourDropIn(unit), "StandardOutput=journal+console", "StandardError=journal+console")
	}

	write(t, o.Directory.BootstrapIgnition, string(first.Config))
	if second, _ := build(t, o); string(second.Config) != string(first.Config) {
		t.Error("a second run on its own output changed it")
	}
}

func TestTheDaemonStartsAfterAPivotWhereThereIsOne(t *testing.T) {
	// For OpenShift, the installer writes the unit with nothing in it.
	for pivot, want := range map[string]bool{oneShot: true, "\n": false} {
		_, output := build(t, options(t, stockIgnition(stock.Options{Units: map[string]string{pivotUnit: pivot}})))
		dropIn := output.ourDropIn(daemonUnit)
		if got := strings.Contains(dropIn, "\nWants="+pivotUnit+"\nAfter="+pivotUnit+"\n"); got != want {
			t.Errorf("with the pivot %q, the drop-in is:\n%s", pivot, dropIn)
		}
	}
}

func TestARestartCostsKeepalivedFewerThanItsFiveProbes(t *testing.T) {
	_, output := build(t, options(t, ""))
	must.Contain(t, output.ourDropIn(daemonUnit), "\nRestartSec=1\n")
}
