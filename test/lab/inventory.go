package lab

import (
	"strings"

	"github.com/metalstrap/metalstrap/test/lab/redfish"
)

func (l *live) inspectionData() object {
	var bootInterface any
	if value, ok := l.loaded.Argument("BOOTIF"); ok {
		bootInterface = value
	}
	data := object{"inventory": l.inventory(bootInterface), "boot_interface": bootInterface, "error": nil}
	if i, err := chooseDisk(l.disks, nil); err == nil {
		data["root_disk"] = l.disks[i].report()
	}
	return data
}

func (l *live) inventory(bootInterface any) object {
	spec, bmc := l.server.Spec, l.server.BMC.Options()
	disks, nics := []object{}, []object{}
	for _, i := range inNameOrder(l.disks) {
		disks = append(disks, l.disks[i].report())
	}
	for _, nic := range spec.NICs {
		nics = append(nics, nic.report())
	}
	mode := "bios"
	if l.firmware.UEFI {
		mode = "uefi"
	}
	return object{
		"hostname":    l.container.environment["IPA_DEFAULT_HOSTNAME"],
		"disks":       disks,
		"interfaces":  nics,
		"bmc_address": "0.0.0.0", // as an agent that finds none says; older Ironics refuse null
		"boot":        object{"current_boot_mode": mode, "pxe_interface": bootInterface},
		"memory":      object{"physical_mb": 64 * 1024, "total": 64 * GiB},
		"cpu": object{
			"architecture": "x86_64", "count": 32, "model_name": "Lab CPU",
			"frequency": "2400.000", "flags": []string{"sse2", "fpu"},
		},
		"system_vendor": object{
			"manufacturer": redfish.Manufacturer, "product_name": "Simulated server", "serial_number": bmc.Serial,
			"firmware": object{"vendor": redfish.Manufacturer, "version": "1.0.0", "build_date": "01/01/2026"},
		},
	}
}

func (d Disk) report() object {
	return object{
		"name": d.Name, "size": d.Size, "rotational": false, "model": d.Model,
		"vendor": orNull(d.Vendor), "serial": orNull(d.Serial), "hctl": orNull(d.HCTL), "by_path": orNull(d.ByPath),
		"wwn": orNull(d.WWN), "wwn_with_extension": orNull(d.WWN), "wwn_vendor_extension": nil,
	}
}

func (n NIC) report() object {
	return object{
		"name": n.Name, "mac_address": strings.ToLower(n.MAC), "ipv4_address": orNull(n.IPv4), "ipv6_address": orNull(n.IPv6),
		"has_carrier": true, "speed_mbps": 25000, "vendor": "0x8086", "product": "0x159b", "client_id": nil, "lldp": nil,
	}
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
