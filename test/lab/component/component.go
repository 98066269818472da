// Package component finds the real programs that tests run. The scripts beside
// it, which `make components` runs, put them into the user's cache folder.
package component

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// ironicVariable names a folder with another Ironic's programs, to be used in place of Debian 13's.
const ironicVariable = "METALSTRAP_LAB_IRONIC"

// IronicBin returns the folder with ironic, ironic-dbsync, ipmitool and
// ironic-python, an interpreter that can import Ironic. This Ironic has its
// PATCH fault corrected.
func IronicBin() (string, error) { return findIronic("bin") }

// StockIronicBin is like IronicBin, for Ironic exactly as Debian ships it.
func StockIronicBin() (string, error) { return findIronic("stock-bin") }

func findIronic(bin string) (string, error) {
	named := os.Getenv(ironicVariable)
	if named == "" {
		return find(filepath.Join("ironic-3-trixie", bin), "ironic")
	}
	// Each package's tests run in a folder of their own.
	if !filepath.IsAbs(named) {
		return "", fmt.Errorf("%s must be an absolute path, not %q", ironicVariable, named)
	}
	for _, program := range []string{"ironic", "ironic-dbsync"} {
		if _, err := os.Stat(filepath.Join(named, program)); err != nil {
			return "", fmt.Errorf("%s must name a folder with %s: %w", ironicVariable, program, err)
		}
	}
	return named, nil
}

// PodmanBin returns the folder with podman, conmon and runc. Beside it, the folder image has Ironic's layers.
func PodmanBin() (string, error) {
	dir, err := find("podman-2", "complete")
	if err != nil {
		return "", fmt.Errorf("podman is missing, run `make podman`: %w", errors.Unwrap(err))
	}
	return filepath.Join(dir, "bin"), nil
}

// KubernetesBin returns the folder with kube-apiserver, etcd and kubectl.
func KubernetesBin() (string, error) { return find("kubernetes-1/bin", "kube-apiserver") }

// Cache returns the folder in which the lab keeps what it has fetched.
func Cache() (string, error) {
	if dir := os.Getenv("METALSTRAP_LAB_CACHE"); dir != "" {
		return dir, nil
	}
	user, err := os.UserCacheDir()
	return filepath.Join(user, "metalstrap-lab"), err
}

func find(folder, program string) (string, error) {
	cache, err := Cache()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, folder)
	if _, err := os.Stat(filepath.Join(dir, program)); err != nil {
		return "", fmt.Errorf("%s is missing, run `make components`: %w", program, err)
	}
	return dir, nil
}
