package bmc

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	ipmichassis "github.com/bougou/go-ipmi/pkg/command/chassis"
	"github.com/bougou/go-ipmi/pkg/types"
)

// optionalTimeout limits the commands that a survey can do without, which some BMCs ignore.
const optionalTimeout = 5 * time.Second

// ipmiBootTargets gives IPMI's boot devices their Redfish names, by their numbers.
func ipmiBootTargets() []string {
	return []string{"None", "Pxe", "Hdd", "SafeMode", "Diags", "Cd", "BiosSetup", "RemoteFloppy", "RemoteCd",
		"RemoteMedia", "Reserved10", "RemoteDrive", "Reserved12", "Reserved13", "Reserved14", "Floppy"}
}

func (s *ipmiSession) survey(ctx context.Context) (Survey, error) {
	on, err := s.isPowered(ctx, true)
	if err != nil {
		return Survey{}, err
	}
	survey := Survey{PoweredOn: on, IPMICipherSuite: strconv.Itoa(int(s.suite))}
	ctx, cancel := context.WithTimeout(ctx, optionalTimeout)
	defer cancel()
	if boot, err := s.readBoot(ctx); err == nil {
		survey.Boot = boot
	}
	if device, err := s.client.GetDeviceID(ctx); s.outcome(err) == nil {
		survey.Controller.Firmware = fmt.Sprintf("%d.%02d", device.MajorFirmwareRevision, device.MinorFirmwareRevision)
	}
	if fru, err := s.client.GetFRU(ctx, 0, ""); s.outcome(err) == nil && fru.ProductInfoArea != nil {
		product := fru.ProductInfoArea
		survey.System = System{
			Manufacturer: fruText(product.ManufacturerTypeLength, product.Manufacturer),
			Model: cmp.Or(
				fruText(product.NameTypeLength, product.Name),
				fruText(product.PartModelTypeLength, product.PartModel),
			),
			SerialNumber: fruText(product.SerialNumberTypeLength, product.SerialNumber),
		}
	}
	return survey, nil
}

// fruText decodes a field of the inventory, which may be packed. One that can't be decoded is left empty.
func fruText(encoding types.TypeLength, field []byte) string {
	text, _ := encoding.Chars(field)
	return meaningful(string(text))
}

// readBoot gives no mode without an override, since IPMI knows only the mode of the boot that it overrides.
func (s *ipmiSession) readBoot(ctx context.Context) (Boot, error) {
	var flags types.BootOptionParam_BootFlags
	if err := s.outcome(s.client.GetSystemBootOptionsParamFor(ctx, &flags)); err != nil {
		return Boot{}, err
	}
	if !flags.BootFlagsValid || flags.BootDeviceSelector == types.BootDeviceSelectorNoOverride {
		return Boot{Override: "Disabled", Target: "None"}, nil
	}
	boot := Boot{Mode: "Legacy", Override: "Once", Target: ipmiBootTargets()[flags.BootDeviceSelector&0xf]}
	if flags.Persist {
		boot.Override = "Continuous"
	}
	if flags.BIOSBootType == types.BIOSBootTypeEFI {
		boot.Mode = "UEFI"
	}
	return boot, nil
}

func (s *ipmiSession) isPowered(ctx context.Context, on bool) (bool, error) {
	status, err := s.client.GetChassisStatus(ctx)
	if err := s.outcome(err); err != nil {
		return false, err
	}
	return status.PowerIsOn == on, nil
}

func (s *ipmiSession) setPower(ctx context.Context, on bool) error {
	control := ipmichassis.ChassisControlPowerDown
	if on {
		control = ipmichassis.ChassisControlPowerUp
	}
	_, err := s.client.ChassisControl(ctx, control)
	return s.outcome(err)
}

// ejectMedia has nothing to do, since IPMI has no virtual media.
func (s *ipmiSession) ejectMedia(context.Context, func(string) bool) error { return nil }

// restoreBoot always writes, since BMCs don't all report the flags that they will act on.
func (s *ipmiSession) restoreBoot(ctx context.Context, found State) error {
	var flags types.BootOptionParam_BootFlags
	if device := slices.Index(ipmiBootTargets(), found.BootTarget); device > 0 && found.BootOverride != "Disabled" {
		flags.BootFlagsValid = true
		flags.Persist = found.BootOverride == "Continuous"
		flags.BIOSBootType = found.BootMode == "UEFI"
		flags.BootDeviceSelector = types.BootDeviceSelector(device)
	}
	return s.outcome(s.client.SetSystemBootOptionsParamFor(ctx, &flags))
}
