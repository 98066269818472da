package bootstrapvm

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"
	"libvirt.org/go/libvirtxml"
)

// pool is a folder of ours on the libvirt host.
type pool struct {
	name string
	uuid uuid.UUID
	path string
}

func (p pool) file(volume string) string { return path.Join(p.path, volume) }

func (p pool) xml() (string, error) {
	return (&libvirtxml.StoragePool{
		Type: "dir", Name: p.name, UUID: p.uuid.String(),
		Target: &libvirtxml.StoragePoolTarget{
			Path: p.path, Permissions: &libvirtxml.StoragePoolTargetPermissions{Mode: "0711"},
		},
	}).Marshal()
}

// openPool brings the pool to life, from whatever state it is in.
func (h hypervisor) openPool(p pool) (libvirt.StoragePool, error) {
	found, err := h.StoragePoolLookupByUUID(libvirt.UUID(p.uuid))
	if hasCode(err, libvirt.ErrNoStoragePool) {
		found, err = h.definePool(p)
	}
	if err == nil {
		err = h.startPool(found)
	}
	if err != nil {
		return found, fmt.Errorf("the pool %s, at %s: %w", p.name, p.path, err)
	}
	return found, nil
}

func (h hypervisor) definePool(p pool) (libvirt.StoragePool, error) {
	text, err := p.xml()
	if err != nil {
		return libvirt.StoragePool{}, err
	}
	defined, err := h.StoragePoolDefineXML(text, 0)
	if err != nil {
		return defined, err
	}
	return defined, h.StoragePoolSetAutostart(defined, 1)
}

func (h hypervisor) startPool(found libvirt.StoragePool) error {
	if active, err := h.StoragePoolIsActive(found); err != nil {
		return err
	} else if active == 1 && whenIdle(func() error { return h.StoragePoolRefresh(found, 0) }) == nil {
		return nil
	}
	// A pool whose folder has gone is stopped by the refresh that fails.
	return h.StoragePoolCreate(found, libvirt.StoragePoolCreateWithBuild)
}

// removePool also finds the files of a pool that was undefined by hand.
// If the pool holds volumes that aren't ours, it stays, and their names are returned.
func (h hypervisor) removePool(p pool) (strangers []string, err error) {
	if namesake, err := h.StoragePoolLookupByName(p.name); err == nil && uuid.UUID(namesake.UUID) != p.uuid {
		p.name += "-" + p.uuid.String()[:8]
	}
	found, err := h.openPool(p)
	if err != nil {
		// A folder that can't be made holds nothing.
		active, activeErr := h.StoragePoolIsActive(found)
		if activeErr == nil && active == 0 && h.StoragePoolBuild(found, 0) != nil {
			return nil, h.StoragePoolUndefine(found)
		}
		return nil, err
	}
	if strangers, err = h.emptyPool(found); err != nil || len(strangers) > 0 {
		return strangers, err
	}
	if err := whenIdle(func() error { return h.StoragePoolDestroy(found) }); err != nil {
		return nil, err
	}
	if err := h.StoragePoolDelete(found, libvirt.StoragePoolDeleteNormal); err != nil {
		return nil, err
	}
	return nil, h.StoragePoolUndefine(found)
}

func (h hypervisor) emptyPool(found libvirt.StoragePool) (strangers []string, err error) {
	volumes, _, err := h.StoragePoolListAllVolumes(found, 1, 0)
	if err != nil {
		return nil, err
	}
	for _, volume := range volumes {
		if !isOurVolume(volume.Name) {
			strangers = append(strangers, volume.Name)
		} else if err := h.deleteVolume(volume); err != nil {
			return nil, fmt.Errorf("delete the volume %s: %w", volume.Name, err)
		}
	}
	slices.Sort(strangers)
	return strangers, nil
}

// rotatedConsole is how libvirt names the console's older logs.
var rotatedConsole = regexp.MustCompile(`^` + regexp.QuoteMeta(consoleVolume) + `\.\d{1,2}$`)

func isOurVolume(name string) bool {
	ours := []string{imageVolume, rootVolume, ignitionVolume, payloadVolume, consoleVolume}
	return slices.Contains(ours, name) || rotatedConsole.MatchString(name)
}

func (h hypervisor) deleteVolume(volume libvirt.StorageVol) error {
	return whenIdle(func() error { return h.StorageVolDelete(volume, libvirt.StorageVolDeleteNormal) })
}

// whenIdle rides out the work that libvirt does by itself on a pool after each upload.
func whenIdle(call func() error) error {
	_, err := backoff.Retry(context.Background(), func() (struct{}, error) {
		err := call()
		if err != nil && !strings.Contains(err.Error(), "asynchronous jobs") && !strings.Contains(err.Error(), "still") {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithMaxElapsedTime(time.Minute))
	return err
}
