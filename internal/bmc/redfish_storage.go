package bmc

import (
	"cmp"
	"context"
	"encoding/hex"
	"slices"
	"strings"
)

// storage is a Redfish Storage: one controller, with its drives and volumes.
type storage struct {
	Drives               []link
	Volumes, Controllers link
	StorageControllers   []storageController
}

type storageController struct{ SupportedRAIDTypes []string }

type identifier struct{ DurableName, DurableNameFormat string }

type drive struct {
	resource
	Name, Model, SerialNumber, Protocol, MediaType, HotspareType string
	CapacityBytes                                                float64
	Identifiers                                                  []identifier
	Status                                                       status
	Links                                                        struct{ Volumes []link }
}

type volume struct {
	resource
	Name, RAIDType, VolumeType string
	CapacityBytes              float64
	Identifiers                []identifier
	Links                      struct{ Drives []link }
}

// isPlainDrive reports whether the volume only stands for a drive that the OS sees as it is. Dell lists one for each.
func (v volume) isPlainDrive() bool {
	return v.RAIDType == "None" || v.RAIDType == "" && (v.VolumeType == "RawDevice" || v.VolumeType == "" &&
		len(v.Links.Drives) <= 1)
}

// disks are the drives and volumes of one controller. Its volumes count its drives from zero.
type disks struct {
	drives  []Drive
	volumes []Volume
}

func (r *redfish) readStorage(ctx context.Context, s system) ([]Drive, []Volume, error) {
	controllers, listErr := members[storage](ctx, r, s.Storage)
	found, readErr := collect(controllers, func(c storage) ([]disks, error) { return r.readStorageOf(ctx, c) })
	all := joinDisks(found)
	if len(all.volumes) == 0 && s.Oem.Hpe.Links.SmartStorage.Path != "" {
		// An iLO 5 may show a Smart Array's volumes only in HPE's own tree.
		arrays, err := r.readSmartStorage(ctx, s.Oem.Hpe.Links.SmartStorage)
		if len(arrays.volumes) > 0 || len(all.drives) == 0 {
			others := slices.DeleteFunc(all.drives, func(d Drive) bool {
				return slices.ContainsFunc(arrays.drives, func(a Drive) bool { return a.SerialNumber == d.SerialNumber })
			})
			all = joinDisks([]disks{arrays, {drives: others}})
		}
		readErr = cmp.Or(readErr, err)
	}
	if len(all.drives) == 0 && len(all.volumes) == 0 {
		var err error
		all.drives, err = r.readSimpleStorage(ctx, s.SimpleStorage)
		readErr = cmp.Or(readErr, err)
	}
	return all.drives, all.volumes, cmp.Or(listErr, readErr)
}

func joinDisks(parts []disks) disks {
	var all disks
	for _, part := range parts {
		for _, v := range part.volumes {
			for i := range v.Drives {
				v.Drives[i] += len(all.drives)
			}
			all.volumes = append(all.volumes, v)
		}
		all.drives = append(all.drives, part.drives...)
	}
	return all
}

func (r *redfish) readStorageOf(ctx context.Context, c storage) ([]disks, error) {
	drives, driveErr := getAll[drive](ctx, r, c.Drives)
	drives = slices.DeleteFunc(drives, func(d drive) bool { return d.Status.State == "Absent" })
	volumes, volumeErr := members[volume](ctx, r, c.Volumes)
	controllers := c.StorageControllers
	var controllerErr error
	if len(controllers) == 0 && len(drives) > 0 {
		controllers, controllerErr = members[storageController](ctx, r, c.Controllers)
	}
	buildsRAID := slices.ContainsFunc(controllers, func(c storageController) bool {
		return slices.ContainsFunc(c.SupportedRAIDTypes, func(level string) bool { return level != "None" })
	})

	var found disks
	for _, d := range drives {
		described := d.describe()
		described.OnRAIDController = buildsRAID
		// A drive may name a volume that the BMC doesn't list.
		for _, at := range d.Links.Volumes {
			isListed := slices.ContainsFunc(volumes, func(v volume) bool { return samePath(v.Path, at.Path) })
			described.RAIDMember = described.RAIDMember || buildsRAID && !isListed
		}
		found.drives = append(found.drives, described)
	}
	for _, v := range volumes {
		if v.isPlainDrive() {
			continue
		}
		described := Volume{
			Name:      printable(v.Name),
			WWN:       wwnOf(v.Identifiers),
			SizeBytes: int64(v.CapacityBytes),
			RAIDType:  printable(cmp.Or(v.RAIDType, v.VolumeType)),
		}
		for i, d := range drives {
			if linksTo(v.Links.Drives, d.Path) || linksTo(d.Links.Volumes, v.Path) {
				described.Drives = append(described.Drives, i)
				found.drives[i].RAIDMember = true
			}
		}
		found.volumes = append(found.volumes, described)
	}
	return []disks{found}, cmp.Or(driveErr, volumeErr, controllerErr)
}

func linksTo(links []link, path string) bool {
	return slices.ContainsFunc(links, func(at link) bool { return samePath(at.Path, path) })
}

func (d drive) describe() Drive {
	return Drive{
		Name:         printable(d.Name),
		Model:        meaningful(d.Model),
		SerialNumber: meaningful(d.SerialNumber),
		WWN:          wwnOf(d.Identifiers),
		SizeBytes:    int64(d.CapacityBytes),
		Protocol:     printable(d.Protocol),
		MediaType:    printable(d.MediaType),
		State:        printable(d.Status.State),
		RAIDMember:   cmp.Or(d.HotspareType, "None") != "None",
	}
}

// wwnOf spells a disk's name as Linux does. Other kinds, such as a UUID that the BMC made up, mean nothing there.
func wwnOf(identifiers []identifier) string {
	prefixes := map[string]string{"NAA": "0x", "EUI": "eui.", "NGUID": "eui."}
	for _, id := range identifiers {
		digits := hexDigits(id.DurableName)
		for _, prefix := range []string{"0x", "naa", "eui"} {
			digits = strings.TrimPrefix(digits, prefix)
		}
		octets, err := hex.DecodeString(digits)
		prefix, isKnown := prefixes[id.DurableNameFormat]
		if isKnown && err == nil && (len(octets) == 8 || len(octets) == 16) && slices.Max(octets) > 0 {
			return prefix + digits
		}
	}
	return ""
}

// readSimpleStorage reads the short list that older BMCs have in place of Storage. It has no serial numbers.
func (r *redfish) readSimpleStorage(ctx context.Context, at link) ([]Drive, error) {
	controllers, err := members[struct{ Devices []drive }](ctx, r, at)
	var drives []Drive
	for _, c := range controllers {
		for _, device := range c.Devices {
			// Backplanes are listed too, with no size.
			if device.CapacityBytes > 0 {
				drives = append(drives, device.describe())
			}
		}
	}
	return drives, err
}

// smartArray is a RAID controller in HPE's own tree.
type smartArray struct {
	Links struct{ LogicalDrives, PhysicalDrives link }
}

type smartDisk struct {
	resource
	Model, SerialNumber, InterfaceType, MediaType string
	LogicalDriveName, VolumeUniqueIdentifier      string
	Raid                                          string
	CapacityMiB                                   int64
	Status                                        status
	Links                                         struct{ DataDrives link }
}

func (r *redfish) readSmartStorage(ctx context.Context, at link) (disks, error) {
	var root struct {
		Links struct{ ArrayControllers link }
	}
	if err := r.get(ctx, at.Path, &root); err != nil {
		return disks{}, err
	}
	arrays, listErr := members[smartArray](ctx, r, root.Links.ArrayControllers)
	found, err := collect(arrays, func(a smartArray) ([]disks, error) { return r.readSmartArray(ctx, a) })
	return joinDisks(found), cmp.Or(listErr, err)
}

func (r *redfish) readSmartArray(ctx context.Context, array smartArray) ([]disks, error) {
	physical, driveErr := members[smartDisk](ctx, r, array.Links.PhysicalDrives)
	logical, volumeErr := members[smartDisk](ctx, r, array.Links.LogicalDrives)
	var found disks
	for _, d := range physical {
		found.drives = append(found.drives, Drive{
			Model:            meaningful(d.Model),
			SerialNumber:     meaningful(d.SerialNumber),
			SizeBytes:        d.CapacityMiB << 20,
			Protocol:         printable(d.InterfaceType),
			MediaType:        printable(d.MediaType),
			State:            printable(d.Status.State),
			OnRAIDController: true,
		})
	}
	for _, v := range logical {
		described := Volume{
			Name:      printable(v.LogicalDriveName),
			WWN:       wwnOf([]identifier{{v.VolumeUniqueIdentifier, "NAA"}}),
			SizeBytes: v.CapacityMiB << 20,
			RAIDType:  printable("RAID" + v.Raid),
		}
		dataDrives, err := r.list(ctx, v.Links.DataDrives)
		volumeErr = cmp.Or(volumeErr, err)
		for i, d := range physical {
			if linksTo(dataDrives, d.Path) {
				described.Drives = append(described.Drives, i)
				found.drives[i].RAIDMember = true
			}
		}
		found.volumes = append(found.volumes, described)
	}
	return []disks{found}, cmp.Or(driveErr, volumeErr)
}
