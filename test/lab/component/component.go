// Package component finds the real programs that tests run. The scripts beside
// it, which `make components` runs, put them into the user's cache folder.
package component

import (
	"fmt"
	"os"
	"path/filepath"
)

// IronicBin returns the folder with ironic, ironic-dbsync, ipmitool and
// ironic-python, an interpreter that can import Ironic. This Ironic has its
// PATCH fault corrected.
func IronicBin() (string, error) { return find("ironic-2-trixie/bin", "ironic") }

// StockIronicBin is like IronicBin, for Ironic exactly as Debian ships it.
func StockIronicBin() (string, error) { return find("ironic-2-trixie/stock-bin", "ironic") }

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
