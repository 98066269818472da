package redfish

import (
	"net/http"
	"strings"
	"time"
)

const (
	root = "/redfish/v1"
	// etag is the version of every resource. No client that the lab serves races another.
	etag = `W/"1"`
)

// tree is the resources of a BMC.
type tree struct{ *http.ServeMux }

// get serves a resource whose fields are made for each request.
func (t tree) get(path, kind string, fields func() object) {
	t.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("ETag", etag)
		w.Header().Set("Allow", "GET, PATCH")
		reply(w, http.StatusOK, resource(path, kind, fields()))
	})
}

// put serves a resource that never changes, and returns its path.
func (t tree) put(path, kind string, fields object) string {
	t.get(path, kind, func() object { return fields })
	return path
}

// list serves a collection, and returns a link to it.
func (t tree) list(path, kind string, members ...string) object {
	return link(t.put(path, kind+"Collection", collection(members)))
}

func (b *BMC) managerPath() string { return root + "/Managers/" + b.shape.manager }
func (b *BMC) chassisPath() string { return root + "/Chassis/" + b.shape.chassis }

func (b *BMC) routes() http.Handler {
	t := tree{http.NewServeMux()}
	t.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		refuse(w, http.StatusNotFound, "The resource at the URI "+r.URL.Path+" was not found.")
	})
	t.put(root, "ServiceRoot", object{
		"RedfishVersion": "1.11.0",
		"Systems":        t.list(root+"/Systems", "ComputerSystem", b.serveSystems(t)...),
		"Managers":       t.list(root+"/Managers", "Manager", b.managerPath()),
		"Chassis":        t.list(root+"/Chassis", "Chassis", b.serveChassis(t)),
		"SessionService": link(t.put(root+"/SessionService", "SessionService", object{"Sessions": link(sessionsPath)})),
		"Links":          object{"Sessions": link(sessionsPath)},
	})
	t.HandleFunc("POST "+sessionsPath, b.openSession)
	t.HandleFunc("DELETE "+sessionsPath+"/{id}", b.closeSession)
	t.get(b.managerPath(), "Manager", b.manager)
	b.serveNICs(t)
	b.serveStorage(t)
	b.serveMedia(t)
	if b.options.Vendor == Dell {
		b.serveDellExtension(t)
	}
	return t
}

// serveSystems returns the paths of the server, and of the GPU board that NVIDIA lists before it.
func (b *BMC) serveSystems(t tree) []string {
	system := b.SystemPath()
	t.get(system, "ComputerSystem", b.system)
	switch settings := system + "/Settings"; b.options.Vendor {
	case NVIDIA:
		t.get(settings, "ComputerSystem", func() object { return object{"Boot": b.bootState()} })
		t.HandleFunc("PATCH "+settings, b.patchSystem)
	case Lenovo:
		t.put(settings, "ComputerSystem", object{"Boot": object{"BootOrder": []string{}}})
		t.HandleFunc("PATCH "+system, b.patchSystem)
	default:
		t.HandleFunc("PATCH "+system, b.patchSystem)
	}
	t.HandleFunc("POST "+system+"/Actions/ComputerSystem.Reset", b.reset)
	if !b.options.NoSecureBoot {
		t.get(system+"/SecureBoot", "SecureBoot", b.secureBootState)
		t.HandleFunc("PATCH "+system+"/SecureBoot", b.patchSecureBoot)
	}
	if b.options.Vendor != NVIDIA {
		return []string{system}
	}
	board := t.put(root+"/Systems/HGX_Baseboard_0", "ComputerSystem", object{
		"Manufacturer": b.shape.manufacturer,
		"Model":        b.shape.model,
		"SerialNumber": "GPU-" + b.options.Serial,
		"PowerState":   "On",
		"Status":       healthy(),
	})
	return []string{board, system}
}

func (b *BMC) serveChassis(t tree) string {
	fields := object{
		"ChassisType":  "RackMount",
		"Manufacturer": b.shape.manufacturer,
		"Model":        b.shape.model,
		"SerialNumber": b.options.Serial,
		"Links":        object{"ComputerSystems": []object{link(b.SystemPath())}},
	}
	if len(b.options.AddInMACs) > 0 {
		fields["NetworkAdapters"] = b.serveAdapter(t)
	}
	return t.put(b.chassisPath(), "Chassis", fields)
}

func (b *BMC) manager() object {
	fields := object{
		"ManagerType":         "BMC",
		"Model":               b.shape.bmcModel,
		"FirmwareVersion":     b.options.Firmware,
		"DateTime":            time.Now().Add(b.options.ClockOffset).UTC().Format("2006-01-02T15:04:05-07:00"),
		"DateTimeLocalOffset": "+00:00",
		"Status":              healthy(),
		"EthernetInterfaces":  link(b.managerPath() + "/EthernetInterfaces"),
		"Links":               object{"ManagerForServers": []object{link(b.SystemPath())}},
	}
	if !b.options.MediaOnSystem {
		fields["VirtualMedia"] = link(b.mediaPath())
	}
	if b.options.Vendor == Dell {
		b.addDellExtension(fields)
	}
	if b.options.Vendor == HPE {
		fields["Oem"] = object{"Hpe": object{"License": object{"LicenseString": b.options.Licence}}}
	}
	return fields
}

func (b *BMC) system() object {
	power, progress := "Off", "None"
	if b.machine.PoweredOn() {
		power, progress = "On", b.bootProgress()
	}
	path := b.SystemPath()
	fields := object{
		"UUID":               b.uuid,
		"SerialNumber":       b.options.Serial,
		"Manufacturer":       b.shape.manufacturer,
		"Model":              b.shape.model,
		"SystemType":         "Physical",
		"BiosVersion":        "1.0.0",
		"PowerState":         power,
		"Status":             object{"State": "Enabled", "Health": "OK", "HealthRollup": b.options.Health},
		"Boot":               b.bootState(),
		"BootProgress":       object{"LastState": progress},
		"ProcessorSummary":   object{"Count": 2, "LogicalProcessorCount": 32, "Model": b.options.CPU},
		"MemorySummary":      object{"TotalSystemMemoryGiB": 64},
		"EthernetInterfaces": link(path + "/EthernetInterfaces"),
		"Storage":            link(path + "/Storage"),
		"Links": object{
			"ManagedBy": []object{link(b.managerPath())},
			"Chassis":   []object{link(b.chassisPath())},
		},
		"Actions": object{"#ComputerSystem.Reset": object{
			"target": path + "/Actions/ComputerSystem.Reset",
			"ResetType@Redfish.AllowableValues": []string{
				"On", "ForceOn", "ForceOff", "GracefulShutdown", "ForceRestart", "GracefulRestart",
			},
		}},
	}
	if !b.options.NoSecureBoot {
		fields["SecureBoot"] = link(path + "/SecureBoot")
	}
	if b.options.MediaOnSystem {
		fields["VirtualMedia"] = link(b.mediaPath())
	}
	if b.options.Vendor == NVIDIA || b.options.Vendor == Lenovo {
		fields["@Redfish.Settings"] = object{"SettingsObject": link(path + "/Settings")}
	}
	switch b.options.Vendor {
	case Dell:
		fields["SKU"], fields["SerialNumber"] = b.options.Serial, "CN"+strings.ToUpper(b.uuid[:8])
	case HPE:
		delete(fields, "BootProgress")
		fields["Oem"] = object{"Hpe": object{"PostState": postState(progress)}}
	case NVIDIA:
		for _, missing := range []string{"Manufacturer", "Model", "SerialNumber", "EthernetInterfaces"} {
			delete(fields, missing)
		}
	default:
	}
	return fields
}

func (b *BMC) bootProgress() string {
	if stuck := b.Faults().BootProgress; stuck != "" {
		return stuck
	}
	return "OSRunning"
}

// postState is HPE's coarser word for a BootProgress.
func postState(progress string) string {
	switch progress {
	case "None":
		return "PowerOff"
	case "OSRunning":
		return "FinishedPost"
	}
	return "InPost"
}

func (b *BMC) bootState() object {
	const allowedModes = "BootSourceOverrideMode@Redfish.AllowableValues"
	b.mu.Lock()
	defer b.mu.Unlock()
	fields := object{
		"BootSourceOverrideTarget":  b.override.Target,
		"BootSourceOverrideEnabled": b.override.Enabled,
		"BootSourceOverrideMode":    b.override.Mode,
		"HttpBootUri":               b.override.URL,

		"BootSourceOverrideTarget@Redfish.AllowableValues": b.devices(),
		allowedModes: b.options.BootModes,
	}
	if b.options.Vendor != Plain && b.options.Vendor != AMI {
		delete(fields, allowedModes)
	}
	if b.options.Vendor == NVIDIA {
		delete(fields, "BootSourceOverrideMode")
	}
	return fields
}

func (b *BMC) secureBootState() object {
	return object{"SecureBootEnable": b.SecureBoot(), "SecureBootMode": "DeployedMode"}
}
