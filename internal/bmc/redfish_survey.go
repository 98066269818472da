package bmc

import (
	"cmp"
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"
)

// manager is a Redfish Manager, which is the BMC itself.
type manager struct {
	ManagerType, Model, FirmwareVersion, DateTime string
	EthernetInterfaces, VirtualMedia              link
	Oem                                           struct {
		Dell *struct{}
		Hpe  struct {
			License struct{ LicenseString string }
		}
	}
}

type chassis struct {
	Manufacturer, Model, SerialNumber string
	NetworkAdapters                   link
	Links                             struct{ ComputerSystems []link }
}

type virtualDrive struct {
	resource
	MediaTypes []string
	Inserted   bool
	Image      string
	Actions    struct {
		Eject action `json:"#VirtualMedia.EjectMedia"`
	}
}

type secureBoot struct {
	resource
	SecureBootEnable *bool
}

func (r *redfish) survey(ctx context.Context) (Survey, error) {
	found, err := r.findSystem(ctx)
	if err != nil {
		return Survey{}, err
	}
	if !found.isControllable() {
		paths, err := r.systemPaths(ctx)
		if err != nil {
			return Survey{}, err
		}
		return Survey{}, failed(SystemPath, "the BMC can't choose the boot device of %s and switch its power, "+
			"so it may be only a part of a server, such as a GPU board; %s", found.Path, r.offerServers(ctx, paths))
	}
	return r.surveyOf(ctx, found)
}

func (r *redfish) surveyAll(ctx context.Context) ([]Survey, error) {
	paths, err := r.systemPaths(ctx)
	if err != nil {
		return nil, err
	}
	systems, err := getAll[system](ctx, r, paths)
	if err != nil {
		return nil, err
	}
	servers := slices.DeleteFunc(systems, func(s system) bool { return !s.isControllable() })
	if len(servers) == 0 {
		return nil, failed(SystemPath, "this BMC has no system whose boot device and power it controls")
	}
	return collect(servers, func(s system) ([]Survey, error) {
		survey, err := r.surveyOf(ctx, s)
		return []Survey{survey}, err
	})
}

// surveyOf reads all that the system links to, at once. Each reader fills in its own fields of the survey.
func (r *redfish) surveyOf(ctx context.Context, s system) (Survey, error) {
	survey := describe(s)
	managers := sync.OnceValues(func() ([]manager, error) { return r.managersOf(ctx, s) })
	enclosures := sync.OnceValues(func() ([]chassis, error) { return r.ownChassis(ctx, s) })
	var controllerErr, mediaErr, nicErr, storageErr error
	// Those that need the most requests in a row start first. More readers than this would only wait for a slot.
	var readers errgroup.Group
	readers.SetLimit(cap(r.slots) + 1)
	for _, read := range []func(){
		func() { survey.Drives, survey.Volumes, storageErr = r.readStorage(ctx, s) },
		func() { survey.NICs, survey.USBMACs, nicErr = r.readNICs(ctx, s, enclosures) },
		func() { survey.Controller, controllerErr = r.readController(ctx, managers) },
		func() { survey.VirtualMedia, mediaErr = r.readVirtualMedia(ctx, s, managers) },
		func() {
			survey.Boot.SecureBoot = r.readSecureBoot(ctx, s).state()
			survey.AcceptsBasicAuth = r.acceptsBasicAuth(ctx)
		},
		func() { survey.Architecture = r.readArchitecture(ctx, s) },
	} {
		readers.Go(func() error {
			read()
			return nil
		})
	}
	_ = readers.Wait() // Each reader keeps its own error.
	if errors.Is(context.Cause(ctx), context.Canceled) {
		return Survey{}, ctx.Err()
	}

	// NVIDIA names the server only on its chassis. An error is already among those of the NICs.
	if found, _ := enclosures(); len(found) > 0 && survey.System.Model == "" && survey.System.SerialNumber == "" {
		survey.System.Manufacturer = cmp.Or(survey.System.Manufacturer, meaningful(found[0].Manufacturer))
		survey.System.Model = meaningful(found[0].Model)
		survey.System.SerialNumber = meaningful(found[0].SerialNumber)
	}
	survey.NICs = slices.DeleteFunc(survey.NICs, func(nic NIC) bool {
		return slices.Contains(survey.Controller.MACs, nic.MAC)
	})
	for part, err := range map[Part]error{
		PartController: controllerErr, PartVirtualMedia: mediaErr, PartNICs: nicErr, PartStorage: storageErr,
	} {
		if err == nil {
			continue
		}
		if survey.Unread == nil {
			survey.Unread = map[Part]*Error{}
		}
		survey.Unread[part] = explain(ctx, err, r.access.Address)
	}
	return survey, nil
}

// describe returns the facts that the system's own resource holds.
func describe(s system) Survey {
	return Survey{
		SystemPath: printable(s.Path),
		System: System{
			Manufacturer: meaningful(s.Manufacturer),
			Model:        meaningful(s.Model),
			SerialNumber: meaningful(s.SerialNumber),
			SKU:          meaningful(s.SKU),
			UUID:         realUUID(s.UUID),
		},
		PoweredOn:    slices.Contains([]string{"On", "PoweringOn", "PoweringOff", "Paused"}, s.PowerState),
		PowerUnknown: !slices.Contains([]string{"On", "PoweringOn", "PoweringOff", "Paused", "Off"}, s.PowerState),
		Health:       worstHealth(s.Status),
		BootProgress: s.bootProgress(),
		CPUs:         s.ProcessorSummary.Count,
		CPUModel:     meaningful(s.ProcessorSummary.Model),
		LogicalCPUs:  s.ProcessorSummary.LogicalProcessorCount,
		MemoryBytes:  int64(s.MemorySummary.TotalSystemMemoryGiB * (1 << 30)),
		Boot: Boot{
			Mode:           printable(s.Boot.Mode),
			Override:       printable(s.Boot.Override),
			Target:         printable(s.Boot.Target),
			AllowedModes:   allPrintable(s.Boot.AllowedModes),
			AllowedTargets: allPrintable(s.Boot.AllowedTargets),
			HasSecureBoot:  s.SecureBoot.Path != "",
		},
	}
}

func allPrintable(texts []string) []string {
	var cleaned []string
	for _, text := range texts {
		cleaned = append(cleaned, printable(text))
	}
	return cleaned
}

func worstHealth(s status) string {
	for _, health := range []string{"Critical", "Warning", "OK"} {
		if s.Health == health || s.HealthRollup == health {
			return health
		}
	}
	return ""
}

// realUUID leaves out the values that makers ship on every board.
func realUUID(text string) string {
	id, err := uuid.Parse(text)
	placeholders := []string{
		uuid.Nil.String(), uuid.Max.String(), "03000200-0400-0500-0006-000700080009", "00020003-0004-0005-0006-000700080009",
	}
	if err != nil || slices.Contains(placeholders, id.String()) {
		return ""
	}
	return id.String()
}

func (r *redfish) managersOf(ctx context.Context, s system) ([]manager, error) {
	return getAll[manager](ctx, r, s.Links.ManagedBy)
}

// ownChassis leaves out an enclosure that holds other servers too, since its NICs and its name aren't this server's.
func (r *redfish) ownChassis(ctx context.Context, s system) ([]chassis, error) {
	found, err := getAll[chassis](ctx, r, s.Links.Chassis)
	return slices.DeleteFunc(found, func(c chassis) bool { return len(c.Links.ComputerSystems) > 1 }), err
}

func (r *redfish) readController(ctx context.Context, readManagers func() ([]manager, error)) (Controller, error) {
	managers, err := readManagers()
	if len(managers) == 0 {
		return Controller{}, err
	}
	// A blade is also managed by its enclosure.
	own := managers[max(0, slices.IndexFunc(managers, func(m manager) bool { return m.ManagerType == "BMC" }))]
	controller := Controller{
		Model:    meaningful(own.Model),
		Firmware: printable(own.FirmwareVersion),
		Licence:  printable(own.Oem.Hpe.License.LicenseString),
		IsIDRAC:  own.Oem.Dell != nil,
		Clock:    printable(own.DateTime),
	}
	if controller.Clock != "" {
		controller.ClockReadAt = time.Now()
	}
	ports, portErr := members[ethernetInterface](ctx, r, own.EthernetInterfaces)
	for _, port := range ports {
		if nic := port.nic(); nic.MAC != "" {
			controller.MACs = append(controller.MACs, nic.MAC)
		}
	}
	return controller, cmp.Or(err, portErr)
}

// readVirtualMedia looks where Ironic does: under the system, or else under its managers.
func (r *redfish) readVirtualMedia(
	ctx context.Context, s system, readManagers func() ([]manager, error),
) ([]VirtualDrive, error) {
	places := []link{s.VirtualMedia}
	var managerErr error
	if s.VirtualMedia.Path == "" {
		var managers []manager
		managers, managerErr = readManagers()
		places = mediaOf(managers)
	}
	found, err := r.virtualDrives(ctx, places)
	var drives []VirtualDrive
	for _, drive := range found {
		name := printable(path.Base(drive.Path))
		drives = append(drives, VirtualDrive{name, allPrintable(drive.MediaTypes), drive.Inserted})
	}
	return drives, cmp.Or(managerErr, err)
}

func mediaOf(managers []manager) []link {
	var places []link
	for _, m := range managers {
		places = append(places, m.VirtualMedia)
	}
	return places
}

func (r *redfish) virtualDrives(ctx context.Context, places []link) ([]virtualDrive, error) {
	return collect(places, func(place link) ([]virtualDrive, error) { return members[virtualDrive](ctx, r, place) })
}

// readSecureBoot gives the zero value where the BMC won't say, as some don't without a licence.
func (r *redfish) readSecureBoot(ctx context.Context, s system) secureBoot {
	found, _ := getAll[secureBoot](ctx, r, []link{s.SecureBoot})
	return cmp.Or(found...)
}

func (s secureBoot) state() string {
	switch {
	case s.SecureBootEnable == nil:
		return ""
	case *s.SecureBootEnable:
		return "Enabled"
	}
	return "Disabled"
}

var (
	x86Names = regexp.MustCompile(`(?i)\b(x86|intel|xeon|amd|epyc)`)
	armNames = regexp.MustCompile(`(?i)\b(arm|aarch64|ampere|neoverse|grace|kunpeng)`)
)

// readArchitecture goes by the CPU's name, and reads the processors only where that says nothing.
func (r *redfish) readArchitecture(ctx context.Context, s system) string {
	if architecture := architectureOf(s.ProcessorSummary.Model); architecture != "" {
		return architecture
	}
	type processor struct{ ProcessorType, ProcessorArchitecture, InstructionSet string }
	// An architecture that can't be read is left unknown.
	processors, _ := members[processor](ctx, r, s.Processors)
	for _, p := range processors {
		architecture := architectureOf(p.ProcessorArchitecture + " " + p.InstructionSet)
		if architecture != "" && cmp.Or(p.ProcessorType, "CPU") == "CPU" {
			return architecture
		}
	}
	return ""
}

func architectureOf(name string) string {
	switch {
	case x86Names.MatchString(name):
		return "x86_64"
	case armNames.MatchString(name):
		return "aarch64"
	}
	return ""
}
