package bmc

import (
	"cmp"
	"context"
	"net/http"
	"slices"
)

// rereadSystem returns the system as it is now.
func (r *redfish) rereadSystem(ctx context.Context) (system, error) {
	if r.system == nil {
		return r.findSystem(ctx)
	}
	return r.readSystem(ctx, r.system.Path)
}

func (r *redfish) isPowered(ctx context.Context, on bool) (bool, error) {
	s, err := r.rereadSystem(ctx)
	if on {
		return s.PowerState == "On", err
	}
	return s.PowerState == "Off", err
}

func (r *redfish) setPower(ctx context.Context, on bool) error {
	s, err := r.findSystem(ctx)
	if err != nil {
		return err
	}
	if !s.isControllable() {
		return failed(SystemPath, "the BMC can't switch the power of %s; correct the path in bmc.address", s.Path)
	}
	reset := map[string]string{"ResetType": "ForceOff"}
	if on {
		reset["ResetType"] = "On"
	}
	_, err = r.do(ctx, request{method: http.MethodPost, path: s.Actions.Reset.Target, body: reset})
	return err
}

// ejectMedia goes through the system's drives and then its managers'. They may be two views of one drive,
// so each place is read only after the one before has been emptied.
func (r *redfish) ejectMedia(ctx context.Context, isOurs func(imageURL string) bool) error {
	s, err := r.findSystem(ctx)
	if err != nil {
		return err
	}
	managers, err := r.managersOf(ctx, s)
	if err != nil {
		return err
	}
	for _, place := range slices.Compact(append([]link{s.VirtualMedia}, mediaOf(managers)...)) {
		drives, err := members[virtualDrive](ctx, r, place)
		// Nothing of ours can be in drives that don't exist, or that the BMC has no licence for.
		if err != nil && !hasStatus(err, http.StatusNotFound) && !hasCause(err, Licence) {
			return err
		}
		for _, drive := range drives {
			// Supermicro keeps the URL of an image that has been ejected.
			if !drive.Inserted || !isOurs(drive.Image) {
				continue
			}
			if err := r.eject(ctx, drive); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *redfish) eject(ctx context.Context, drive virtualDrive) error {
	if drive.Actions.Eject.Target == "" {
		// Lenovo has no actions, and takes a change to the drive itself.
		return r.patch(ctx, drive.resource, map[string]any{"Image": nil, "Inserted": false})
	}
	_, err := r.do(ctx, request{method: http.MethodPost, path: drive.Actions.Eject.Target, body: struct{}{}})
	return err
}

// patch changes a resource. Some BMCs demand its ETag, and some refuse the very one that they gave.
func (r *redfish) patch(ctx context.Context, at resource, change any) error {
	req := request{method: http.MethodPatch, path: at.Path, body: change, etag: at.ETag}
	_, err := r.do(ctx, req)
	if hasStatus(err, http.StatusPreconditionFailed, http.StatusPreconditionRequired) {
		req.etag = "*"
		_, err = r.do(ctx, req)
	}
	return err
}

// restoreBoot turns secure boot off before the boot mode changes, and on after it, since it needs UEFI.
func (r *redfish) restoreBoot(ctx context.Context, found State) error {
	if found.SecureBoot == "Disabled" {
		if err := r.setSecureBoot(ctx, false); err != nil {
			return err
		}
	}
	if err := r.restoreOverride(ctx, found); err != nil {
		return err
	}
	if found.SecureBoot == "Enabled" {
		return r.setSecureBoot(ctx, true)
	}
	return nil
}

func (r *redfish) setSecureBoot(ctx context.Context, enable bool) error {
	s, err := r.findSystem(ctx)
	if err != nil {
		return err
	}
	found, err := getAll[secureBoot](ctx, r, []link{s.SecureBoot})
	now := cmp.Or(found...)
	if err != nil || now.SecureBootEnable == nil || *now.SecureBootEnable == enable {
		return err
	}
	return r.patch(ctx, now.resource, map[string]bool{"SecureBootEnable": enable})
}

// restoreOverride writes the override and the mode together, since some BMCs refuse or reset what is left out.
// It sends the mode only if that has changed, since others can't write it at all.
func (r *redfish) restoreOverride(ctx context.Context, found State) error {
	s, err := r.rereadSystem(ctx)
	if err != nil || s.Boot == nil {
		return err
	}
	// NVIDIA takes the override only in the settings object. Lenovo has one too, for other things.
	if pending := s.Settings.SettingsObject.Path; pending != "" {
		settings, err := r.readSystem(ctx, pending)
		if err != nil && !hasStatus(err, http.StatusNotFound) {
			return err
		}
		if settings.Boot != nil && settings.Boot.Target != "" {
			s = settings
		}
	}
	want := bootSettings{Override: cmp.Or(found.BootOverride, "Disabled"), Target: cmp.Or(found.BootTarget, "None")}
	if s.Boot.Mode != "" && s.Boot.Mode != found.BootMode {
		want.Mode = found.BootMode
	}
	// The target of a disabled override means nothing, and some BMCs keep the last one.
	sameTarget := s.Boot.Target == want.Target || want.Override == "Disabled"
	if want.Mode == "" && cmp.Or(s.Boot.Override, "Disabled") == want.Override && sameTarget {
		return nil
	}
	err = r.patch(ctx, s.resource, map[string]bootSettings{"Boot": want})
	if hasStatus(err, http.StatusBadRequest) && want.Mode == "" && s.Boot.Mode != "" {
		// AMI's firmware takes only all three settings at once.
		want.Mode = s.Boot.Mode
		err = r.patch(ctx, s.resource, map[string]bootSettings{"Boot": want})
	}
	return err
}
