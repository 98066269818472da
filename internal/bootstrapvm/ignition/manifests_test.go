package ignition

import (
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/stock"
)

const machineSetManifest = `
kind: MachineSet
metadata: {name: pool}
spec:
  replicas: 1
  template: {metadata: {labels: {machine.openshift.io/cluster-api-cluster: demo-x7k2p}}}
  selector:
    matchLabels:
      machine.openshift.io/cluster-api-cluster: demo-x7k2p
`

func withInstalledWorker(t *testing.T, files map[string]string) Options {
	o := options(t, stockIgnition(stock.Options{Files: files}))
	write(t, o.Directory.Path+"/worker.ign", `{"ignition":{"version":"3.2.0"}}`)
	o.Directory.Config.Hosts[1].Install = true
	return o
}

func TestAnInstalledWorkersManifestIsRemoved(t *testing.T) {
	const mine = "/opt/openshift/manifests/mine.yaml"
	set := machineSetManifest + "      machine.openshift.io/cluster-api-machineset: pool\n"
	_, output := build(t, withInstalledWorker(t, map[string]string{mine: set}))
	if output.file(stock.HostManifest(1)) != nil || output.file(mine) == nil {
		t.Error("want the worker's manifest gone, and the MachineSet kept")
	}
}

func TestAMachineSetThatWouldTakeAnInstalledWorkerIsRefused(t *testing.T) {
	files := map[string]string{"/opt/openshift/manifests/mine.yaml": machineSetManifest}
	build(t, options(t, stockIgnition(stock.Options{Files: files})))
	_, err := Build(withInstalledWorker(t, files))
	wantError(t, err, "mine.yaml: MachineSet pool selects the Machines of installed workers")
}
