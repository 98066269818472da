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
func IronicBin() (string, error) { return find("ironic-1/bin", "ironic") }

// StockIronicBin is like IronicBin, for Ironic exactly as Debian ships it.
func StockIronicBin() (string, error) { return find("ironic-1/stock-bin", "ironic") }

// KubernetesBin returns the folder with kube-apiserver, etcd and kubectl.
func KubernetesBin() (string, error) { return find("kubernetes-1/bin", "kube-apiserver") }

func find(folder, program string) (string, error) {
	cache := os.Getenv("METALSTRAP_LAB_CACHE")
	if cache == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		cache = filepath.Join(user, "metalstrap-lab")
	}
	dir := filepath.Join(cache, folder)
	if _, err := os.Stat(filepath.Join(dir, program)); err != nil {
		return "", fmt.Errorf("%s is missing, run `make components`: %w", program, err)
	}
	return dir, nil
}
