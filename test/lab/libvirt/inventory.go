package libvirt

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// Inventory lists the host's domains and pools, and all that is in the folders where pools are kept.
func (h *Host) Inventory() (items []string) {
	h.t.Helper()
	domains, _, err := h.ConnectListAllDomains(1, 0)
	h.must(err)
	for _, domain := range domains {
		items = append(items, fmt.Sprintf("domain %s, running: %t", domain.Name, domain.ID > 0))
	}
	pools, _, err := h.ConnectListAllStoragePools(1, 0)
	h.must(err)
	for _, pool := range pools {
		items = append(items, "pool "+pool.Name)
	}
	for _, folder := range []string{"/var/lib/libvirt/openshift-images/", "/var/log/libvirt/qemu/"} {
		_ = filepath.WalkDir(h.Path(folder), func(path string, entry fs.DirEntry, err error) error {
			// libvirt keeps a log of its own of every domain that has run.
			if err == nil && (entry.IsDir() || filepath.Dir(path) != h.Path("/var/log/libvirt/qemu")) && path != h.Path(folder) {
				items = append(items, "file "+strings.TrimPrefix(path, h.root))
			}
			return nil
		})
	}
	slices.Sort(items)
	return items
}

// Volume is the path of the one file of that name in the pools' default folder.
func (h *Host) Volume(name string) string {
	h.t.Helper()
	found, _ := filepath.Glob(h.Path("/var/lib/libvirt/openshift-images/*/" + name))
	if len(found) != 1 {
		h.t.Fatalf("want one volume %s, found %q", name, found)
	}
	return found[0]
}
