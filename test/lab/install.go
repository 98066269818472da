package lab

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// install does to the simulated disks what install_coreos does to real ones.
func (a *agent) install(ctx context.Context, p parameters) error {
	removesRAID := p.Node.AutomatedClean == nil || *p.Node.AutomatedClean
	if removesRAID {
		a.removeRAID(ctx)
	}
	hints := p.Node.InstanceInfo.RootDevice
	if len(hints) == 0 {
		hints = p.Node.Properties.RootDevice
	}
	path, err := chooseDisk(a.disks, hints)
	if err != nil {
		return err
	}
	disk := path.index
	if path.busy && (path.LVM || !removesRAID) {
		return errors.New("coreos-installer failed with code 1: found busy partitions")
	}
	ignition, err := ignitionOf(p.Node.InstanceInfo.ConfigDrive)
	if err != nil {
		return err
	}
	if text := a.server.Faults().InstallError; text != "" {
		return errors.New(text)
	}
	a.server.whilePowered(ctx, func(h *History) { h.write(DiskWrite{Disk: disk, Kind: Install, Ignition: ignition}) })
	if err := a.copyImage(ctx); err != nil {
		return err
	}
	a.server.whilePowered(ctx, func(h *History) {
		h.Writes[len(h.Writes)-1].Finished = true
		h.note("disk %d: install finished", disk)
	})
	return nil
}

func (a *agent) removeRAID(ctx context.Context) {
	a.server.whilePowered(ctx, func(h *History) {
		for i, disk := range a.server.Spec.Disks {
			if disk.RAIDMember && len(h.WritesTo(i)) == 0 {
				h.write(DiskWrite{Disk: i, Kind: RemoveRAID})
			}
		}
	})
}

func ignitionOf(configDrive any) (string, error) {
	drive, isObject := configDrive.(object)
	if !isObject && configDrive != nil {
		return "", errors.New("Cannot use a pre-rendered configdrive, please pass it as JSON data")
	}
	if ignition, isObject := drive["user_data"].(object); isObject {
		text, err := json.Marshal(ignition)
		return string(text), err
	}
	text, _ := drive["user_data"].(string)
	return text, nil
}

func (a *agent) copyImage(ctx context.Context) error {
	if a.server.Faults().DiesInInstall {
		a.crash(errors.New("the kernel panicked in mid-install"))
	}
	pause(ctx, a.server.Spec.Timing.Install)
	for a.server.Faults().HoldsInstall && ctx.Err() == nil {
		pause(ctx, 20*time.Millisecond)
	}
	if a.rootOnCD && a.firmware.CD.Ejected() {
		return errors.New("coreos-installer: reading the live root: Input/output error")
	}
	return ctx.Err()
}
