package redfish

import (
	"cmp"
	"net/http"
	"slices"
)

// Device is something to boot from, by its Redfish name.
type Device string

// The boot devices.
const (
	NoOverride Device = "None"
	Disk       Device = "Hdd"
	CD         Device = "Cd"
	PXE        Device = "Pxe"
	HTTP       Device = "UefiHttp"
)

// Boot is what the firmware finds when the power comes on.
type Boot struct {
	Device    Device // Disk, unless overridden
	UEFI      bool
	CD        *Media // nil if the drive is empty
	HTTPImage *Media // for Device HTTP
}

type override struct {
	Target  Device `json:"BootSourceOverrideTarget"`
	Enabled string `json:"BootSourceOverrideEnabled"`
	Mode    string `json:"BootSourceOverrideMode"`
	URL     string `json:"HttpBootUri"`
}

// usbCD is what Supermicro calls the virtual CD. Its Cd is a drive that the server doesn't have.
const usbCD Device = "UsbCd"

func (b *BMC) devices() []Device {
	switch b.options.Vendor {
	case Supermicro:
		return []Device{NoOverride, Disk, CD, usbCD, PXE, HTTP}
	case Lenovo, NVIDIA:
		return []Device{NoOverride, Disk, CD, PXE}
	default:
		return []Device{NoOverride, Disk, CD, PXE, HTTP}
	}
}

// BootMode is "UEFI" or "Legacy".
func (b *BMC) BootMode() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.override.Mode
}

// SecureBoot says whether secure boot is turned on.
func (b *BMC) SecureBoot() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.secureBoot
}

// SetBootDevice overrides the boot device, for the next boot or for all.
func (b *BMC) SetBootDevice(device Device, persistent bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.override.Target, b.override.Enabled = device, "Once"
	if persistent {
		b.override.Enabled = "Continuous"
	}
}

// BootDevice returns the override, or NoOverride.
func (b *BMC) BootDevice() Device {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.override.Enabled == "Disabled" {
		return NoOverride
	}
	return b.override.Target
}

// PowerOn starts the machine from the chosen device, if it is off.
func (b *BMC) PowerOn() error {
	b.power.Lock()
	defer b.power.Unlock()
	if b.machine.PoweredOn() {
		return nil
	}
	return b.machine.PowerOn(b.nextBoot())
}

// PowerOff cuts the machine's power.
func (b *BMC) PowerOff() {
	b.power.Lock()
	defer b.power.Unlock()
	b.machine.PowerOff()
}

// nextBoot uses up a one-time override.
func (b *BMC) nextBoot() Boot {
	b.mu.Lock()
	defer b.mu.Unlock()
	boot := Boot{Device: Disk, UEFI: b.override.Mode == "UEFI", CD: b.cd}
	if b.override.Enabled != "Disabled" && b.override.Target != NoOverride {
		boot.Device = b.override.Target
	}
	if boot.Device == usbCD {
		boot.Device = CD
	} else if boot.Device == CD && b.options.Vendor == Supermicro {
		boot.Device = Disk
	}
	if boot.Device == HTTP {
		boot.HTTPImage = &Media{URL: b.override.URL, bmc: b}
	}
	if b.override.Enabled == "Once" {
		b.override.Target, b.override.Enabled = NoOverride, "Disabled"
	}
	return boot
}

func (b *BMC) reset(w http.ResponseWriter, r *http.Request) {
	var request struct{ ResetType string }
	if !decode(w, r, &request) {
		return
	}
	var err error
	switch request.ResetType {
	case "On", "ForceOn":
		err = b.PowerOn()
	case "ForceOff", "GracefulShutdown":
		b.PowerOff()
	case "ForceRestart", "GracefulRestart":
		b.PowerOff()
		err = b.PowerOn()
	default:
		refuse(w, http.StatusBadRequest, "Unknown ResetType "+request.ResetType)
		return
	}
	if err != nil {
		refuse(w, http.StatusInternalServerError, err.Error())
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func (b *BMC) patchSystem(w http.ResponseWriter, r *http.Request) {
	var request struct{ Boot override }
	if !decode(w, r, &request) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	next := override{
		Target:  cmp.Or(request.Boot.Target, b.override.Target),
		Enabled: cmp.Or(request.Boot.Enabled, b.override.Enabled),
		Mode:    cmp.Or(request.Boot.Mode, b.override.Mode),
		URL:     cmp.Or(request.Boot.URL, b.override.URL),
	}
	isWhole := request.Boot.Target != "" && request.Boot.Enabled != "" && request.Boot.Mode != ""
	switch vendor := b.options.Vendor; {
	case vendor == AMI && r.Header.Get("If-Match") == "":
		refuse(w, http.StatusPreconditionRequired, "The request needs an If-Match header.")
	case vendor == AMI && !isWhole:
		refuse(w, http.StatusBadRequest, "The boot override needs its target, mode and frequency together.")
	case vendor == Lenovo && next.Enabled == "Continuous":
		refuse(w, http.StatusBadRequest, "The value Continuous is not in the list of acceptable values.")
	case !slices.Contains(b.devices(), next.Target):
		refuse(w, http.StatusBadRequest, "Unknown BootSourceOverrideTarget "+string(next.Target))
	case !slices.Contains(b.options.BootModes, next.Mode):
		// Real BMCs are no more helpful than this.
		refuse(w, http.StatusInternalServerError, "The request failed due to an internal service error.")
	default:
		b.override = next
		w.WriteHeader(http.StatusNoContent)
	}
}

func (b *BMC) patchSecureBoot(w http.ResponseWriter, r *http.Request) {
	var request struct{ SecureBootEnable bool }
	if !decode(w, r, &request) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.secureBoot = request.SecureBootEnable
	w.WriteHeader(http.StatusNoContent)
}
