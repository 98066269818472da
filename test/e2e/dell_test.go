package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/component"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func dellHost() *rig.Host {
	h := rig.NewHost("m0", "master", 0)
	h.Driver, h.Spec.BMC.Vendor = "idrac-virtualmedia", redfish.Dell
	return h
}

func TestIronicClearsADellsPendingJobAndBootsItByIDRACVirtualMedia(t *testing.T) {
	t.Parallel()
	h := dellHost()
	h.Spec.BMC.PendingJob = true
	r := rig.ForTest(t, rig.Options{Hosts: []*rig.Host{h}})
	r.Serve()
	r.AwaitStatus("the job to be cleared, or a boot", func(status rig.Status) bool {
		return !h.BMC.HasPendingJob() || len(h.History().Boots) > 0 || status.Host("m0").Phase == "blocked"
	})
	if h.BMC.HasPendingJob() {
		t.Fatal("the job was not cleared before the first boot")
	}
	r.AwaitDone()
	r.ExpectInstalled()
	// Each version of Ironic logs requests under another name, and our polls would drown the log.
	if log := must.Read(t, filepath.Join(r.StateDir, "ironic.log")); strings.Contains(log, "GET /v1/nodes") {
		t.Errorf("Ironic logs our polls:\n%s", log)
	}
}

// withoutDellPower starts Ironic as a release that has dropped the deprecated power interface.
const withoutDellPower = `import importlib.metadata, pathlib, sys
real = importlib.metadata.distribution("ironic")
folder = pathlib.Path(__file__).with_name("ironic-" + real.version + ".dist-info")
folder.mkdir(exist_ok=True)
(folder / "METADATA").write_text("Name: ironic\nVersion: " + real.version + "\n")
kept = [line for line in real.read_text("entry_points.txt").splitlines() if "DracRedfishPower" not in line]
(folder / "entry_points.txt").write_text("\n".join(kept))
sys.path.insert(0, str(folder.parent))
if __name__ == "__main__":
    sys.exit(real.entry_points.select(group="console_scripts")["ironic"].load()())
`

func TestADellIsInstalledByAnIronicWithoutDellsPowerInterface(t *testing.T) {
	t.Parallel()
	bin, err := component.IronicBin()
	must.Succeed(t, err)
	script := filepath.Join(t.TempDir(), "start.py")
	must.Write(t, script, withoutDellPower)
	r := withAlteredIronic(t, []*rig.Host{dellHost()}, `exec '`+bin+`/ironic-python' '`+script+`' "$@"`)
	r.Serve()
	r.AwaitDone()
	r.ExpectInstalled()
	must.Contain(t, r.Log(), "entrypoint: idrac-redfish")
}
