package redfish

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

const (
	root        = "/redfish/v1"
	managerPath = root + "/Managers/1"
)

func (b *BMC) routes() http.Handler {
	mux := http.NewServeMux()
	get := func(path, kind string, fields func() object) {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) {
			reply(w, http.StatusOK, resource(path, kind, fields()))
		})
	}
	list := func(path, kind string, members ...string) {
		get(path, kind+"Collection", func() object { return collection(members) })
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		refuse(w, http.StatusNotFound, "The resource at the URI "+r.URL.Path+" was not found.")
	})

	get(root, "ServiceRoot", serviceRoot)
	get(root+"/SessionService", "SessionService", func() object { return object{"Sessions": link(sessionsPath)} })
	mux.HandleFunc("POST "+sessionsPath, b.openSession)
	mux.HandleFunc("DELETE "+sessionsPath+"/{id}", b.closeSession)
	list(root+"/Managers", "Manager", managerPath)
	get(managerPath, "Manager", b.manager)

	system := b.SystemPath()
	list(root+"/Systems", "ComputerSystem", system)
	get(system, "ComputerSystem", b.system)
	mux.HandleFunc("PATCH "+system, b.patchSystem)
	mux.HandleFunc("POST "+system+"/Actions/ComputerSystem.Reset", b.reset)
	if !b.options.NoSecureBoot {
		get(system+"/SecureBoot", "SecureBoot", b.secureBootState)
		mux.HandleFunc("PATCH "+system+"/SecureBoot", b.patchSecureBoot)
	}

	var nics []string
	for i, mac := range b.options.MACs {
		nics = append(nics, fmt.Sprintf("%s/EthernetInterfaces/%d", system, i+1))
		get(nics[i], "EthernetInterface", func() object {
			return object{"MACAddress": strings.ToUpper(mac), "PermanentMACAddress": strings.ToUpper(mac), "Status": healthy()}
		})
	}
	list(system+"/EthernetInterfaces", "EthernetInterface", nics...)

	drives := []string{b.mediaPath() + "/Floppy"}
	get(drives[0], "VirtualMedia", func() object { return object{"MediaTypes": []string{"Floppy", "USBStick"}, "Inserted": false} })
	if !b.options.NoVirtualCD {
		drives = append(drives, b.mediaPath()+"/CD")
		get(drives[1], "VirtualMedia", b.drive)
		mux.HandleFunc("POST "+drives[1]+"/Actions/VirtualMedia.InsertMedia", b.insertMedia)
		mux.HandleFunc("POST "+drives[1]+"/Actions/VirtualMedia.EjectMedia", b.ejectMedia)
	}
	list(b.mediaPath(), "VirtualMedia", drives...)
	return mux
}

func (b *BMC) mediaPath() string {
	if b.options.MediaOnSystem {
		return b.SystemPath() + "/VirtualMedia"
	}
	return managerPath + "/VirtualMedia"
}

func serviceRoot() object {
	return object{
		"RedfishVersion": "1.11.0",
		"Systems":        link(root + "/Systems"),
		"Managers":       link(root + "/Managers"),
		"SessionService": link(root + "/SessionService"),
		"Links":          object{"Sessions": link(sessionsPath)},
	}
}

func (b *BMC) manager() object {
	fields := object{
		"ManagerType":         "BMC",
		"FirmwareVersion":     "7.10.30.00",
		"DateTime":            time.Now().Add(b.options.ClockOffset).UTC().Format("2006-01-02T15:04:05-07:00"),
		"DateTimeLocalOffset": "+00:00",
		"Status":              healthy(),
		"Links":               object{"ManagerForServers": []object{link(b.SystemPath())}},
	}
	if !b.options.MediaOnSystem {
		fields["VirtualMedia"] = link(b.mediaPath())
	}
	return fields
}

func (b *BMC) system() object {
	power := "Off"
	if b.machine.PoweredOn() {
		power = "On"
	}
	path := b.SystemPath()
	fields := object{
		"UUID":               b.uuid,
		"SerialNumber":       b.options.Serial,
		"Manufacturer":       Manufacturer,
		"Model":              "Simulated server",
		"SystemType":         "Physical",
		"BiosVersion":        "1.0.0",
		"PowerState":         power,
		"Status":             healthy(),
		"Boot":               b.bootState(),
		"EthernetInterfaces": link(path + "/EthernetInterfaces"),
		"Links":              object{"ManagedBy": []object{link(managerPath)}},
		"Actions": object{"#ComputerSystem.Reset": object{
			"target":                            path + "/Actions/ComputerSystem.Reset",
			"ResetType@Redfish.AllowableValues": []string{"On", "ForceOn", "ForceOff", "GracefulShutdown", "ForceRestart", "GracefulRestart"},
		}},
	}
	if !b.options.NoSecureBoot {
		fields["SecureBoot"] = link(path + "/SecureBoot")
	}
	if b.options.MediaOnSystem {
		fields["VirtualMedia"] = link(b.mediaPath())
	}
	return fields
}

func (b *BMC) bootState() object {
	b.mu.Lock()
	defer b.mu.Unlock()
	return object{
		"BootSourceOverrideTarget":  b.override.Target,
		"BootSourceOverrideEnabled": b.override.Enabled,
		"BootSourceOverrideMode":    b.override.Mode,
		"HttpBootUri":               b.override.URL,

		"BootSourceOverrideTarget@Redfish.AllowableValues": devices(),
		"BootSourceOverrideMode@Redfish.AllowableValues":   b.options.BootModes,
	}
}

func (b *BMC) secureBootState() object {
	b.mu.Lock()
	defer b.mu.Unlock()
	return object{"SecureBootEnable": b.secureBoot, "SecureBootMode": "DeployedMode"}
}

func (b *BMC) drive() object {
	image, actions := b.Inserted(), b.mediaPath()+"/CD/Actions/VirtualMedia."
	return object{
		"MediaTypes":     []string{"CD", "DVD"},
		"Image":          image,
		"Inserted":       image != "",
		"WriteProtected": true,
		"Actions": object{
			"#VirtualMedia.InsertMedia": object{"target": actions + "InsertMedia"},
			"#VirtualMedia.EjectMedia":  object{"target": actions + "EjectMedia"},
		},
	}
}
