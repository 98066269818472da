package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
	"github.com/metalstrap/metalstrap/test/lab/stock"
)

// 'vm create' needs libvirt, so its case is in test/system/vm.
func TestNoCommandStartsAClusterThatCannotForm(t *testing.T) {
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(1, 0), Edit: func(config rig.Object) {
		config["capabilities"] = rig.Object{"baselineCapabilitySet": "None"}
	}})
	certificates := stock.NewCertificates(time.Now().Add(-25 * time.Hour))
	r.Must(r.WriteFile("master.ign", certificates.Pointer("worker", r.VIP)))
	r.Must(r.WriteFile("bootstrap.ign", stock.Ignition(stock.Options{
		ReleaseImage:  r.Depot.ReleaseImage,
		Certificates:  certificates,
		InstallConfig: must.Read(t, r.Dir+"/install-config.yaml"),
		EditManifest: func(_, manifest string) string {
			return strings.Replace(manifest, "master-user-data-managed", "my-own-data", 1)
		},
	})))
	for _, command := range [][]string{{"validate"}, {"preflight"}, {"ignition", "--output=vm.ign"}, {"serve"}} {
		result := r.Run(command...)
		output := result.Stdout + result.Stderr
		if result.ExitCode != 2 || strings.Contains(output, "install-config.yaml is not valid") {
			t.Fatalf("%s: %s", command, result)
		}
		must.Contain(t, output, "kubelet-signer.crt expired", "MachineAPI", "its own userData", `the pool "worker"`)
	}
	r.Must(r.Hosts[0].CheckUntouched())
}
