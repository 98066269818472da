package cluster

import (
	"context"
	_ "embed" // for the Provisioning CRD
	"fmt"
	"os"
	"path/filepath"

	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

const (
	hostModule    = "github.com/metal3-io/baremetal-operator/apis"
	machineModule = "github.com/openshift/api"
)

//go:embed provisioning-crd.yaml
var provisioningCRD []byte

// InstallCRDs installs the CRDs of the given kinds, or all four, and waits until they are served.
func (c *Cluster) InstallCRDs(ctx context.Context, kinds ...Kind) error {
	if len(kinds) == 0 {
		kinds = []Kind{Hosts, Machines, MachineSets, Provisionings}
	}
	options := envtest.CRDInstallOptions{ErrorIfPathMissing: true, MaxTime: timeout}
	for _, kind := range kinds {
		path, err := c.crdFile(ctx, kind)
		if err != nil {
			return fmt.Errorf("find the CRD of %s: %w", kind, err)
		}
		options.Paths = append(options.Paths, path)
	}
	_, err := envtest.InstallCRDs(c.Config, options)
	return err
}

func (c *Cluster) crdFile(ctx context.Context, kind Kind) (string, error) {
	switch kind {
	case Hosts:
		return hostCRD(ctx)
	case Provisionings:
		path := filepath.Join(c.dir, "provisioning-crd.yaml")
		return path, os.WriteFile(path, provisioningCRD, 0o600)
	default:
		dir, err := run(ctx, "", "go", "list", "-f", "{{.Dir}}", machineModule+"/machine/v1beta1")
		name := "0000_10_machine-api_01_" + string(kind) + "-Default.crd.yaml"
		return filepath.Join(dir, "zz_generated.crd-manifests", name), err
	}
}
