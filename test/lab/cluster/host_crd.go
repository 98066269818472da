package cluster

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/metalstrap/metalstrap/test/lab/component"
)

// hostCRD returns the path of the BareMetalHost CRD, generated from the types that the product is built with.
// The first call builds controller-gen; the result is kept beside the Kubernetes binaries.
func hostCRD(ctx context.Context) (string, error) {
	module, err := component.Module()
	if err != nil {
		return "", err
	}
	tools := filepath.Join(module, "test", "lab", "cluster", "tools")
	path, err := cachedPath(ctx, tools)
	if err != nil {
		return "", err
	}
	lock, err := component.Lock(path)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	return path, generateHostCRD(ctx, tools, path)
}

// cachedPath names the CRD after the versions of the types and of the generator.
func cachedPath(ctx context.Context, tools string) (string, error) {
	version, err := run(ctx, "", "go", "list", "-m", "-f", "{{.Version}}", hostModule)
	if err != nil {
		return "", err
	}
	toolVersions, err := os.ReadFile(filepath.Join(tools, "go.mod"))
	if err != nil {
		return "", err
	}
	bin, err := component.KubernetesBin()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(filepath.Dir(bin), "crds")
	name := fmt.Sprintf("baremetalhosts-%s-%.6x.yaml", version, sha256.Sum256(toolVersions))
	return filepath.Join(dir, name), os.MkdirAll(dir, 0o750)
}

func generateHostCRD(ctx context.Context, tools, path string) error {
	scratch, err := os.MkdirTemp("", "metalstrap-crd-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	generator := filepath.Join(scratch, "controller-gen")
	_, err = run(ctx, tools, "go", "build", "-o", generator, "sigs.k8s.io/controller-tools/cmd/controller-gen")
	if err != nil {
		return err
	}
	_, err = run(ctx, "", generator,
		"crd:allowDangerousTypes=true", "paths="+hostModule+"/metal3.io/v1alpha1", "output:crd:dir="+scratch)
	if err != nil {
		return err
	}
	crd, err := os.ReadFile(filepath.Join(scratch, "metal3.io_baremetalhosts.yaml"))
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, crd, 0o644)
}

func run(ctx context.Context, dir, program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(output)), nil
}
