package lab

import (
	"cmp"

	"github.com/metalstrap/metalstrap/test/lab/redfish"
)

func (l *live) inspectionData() object {
	var bootInterface any
	if value, ok := l.loaded.Argument("BOOTIF"); ok {
		bootInterface = value
	}
	data := object{"inventory": l.inventory(bootInterface), "boot_interface": bootInterface, "error": nil}
	if path, err := chooseDisk(l.disks, nil); err == nil {
		data["root_disk"] = path.report()
	}
	return data
}

func (l *live) inventory(bootInterface any) object {
	spec, bmc := l.server.Spec, l.server.BMC.Options()
	disks, nics := []object{}, []object{}
	for _, path := range l.disks {
		disks = append(disks, path.report())
	}
	for _, link := range l.agentLinks() {
		nics = append(nics, link.report())
	}
	mode := "bios"
	if l.firmware.UEFI {
		mode = "uefi"
	}
	return object{
		"hostname":    cmp.Or(spec.Hostname, l.container.environment["IPA_DEFAULT_HOSTNAME"]),
		"disks":       disks,
		"interfaces":  nics,
		"bmc_address": "0.0.0.0", // as an agent that finds none says; older Ironics refuse null
		"boot":        object{"current_boot_mode": mode, "pxe_interface": bootInterface},
		"memory":      object{"physical_mb": 64 * 1024, "total": 64 * GiB},
		"cpu": object{
			"architecture": cmp.Or(spec.Architecture, "x86_64"), "count": cmp.Or(spec.CPUs, 32), "model_name": "Lab CPU",
			"frequency": "2400.000", "flags": []string{"sse2", "fpu"},
		},
		"system_vendor": object{
			"manufacturer": redfish.Manufacturer, "product_name": "Simulated server",
			"serial_number": cmp.Or(spec.SerialNumber, bmc.Serial),
			"firmware":      object{"vendor": redfish.Manufacturer, "version": "1.0.0", "build_date": "01/01/2026"},
		},
	}
}

func (d Disk) report() object {
	return object{
		"name": d.Name, "size": d.Size, "rotational": d.Rotational, "model": d.Model,
		"vendor": orNull(d.Vendor), "serial": orNull(d.Serial), "hctl": orNull(d.HCTL), "by_path": orNull(d.ByPath),
		"wwn": orNull(d.fullWWN()), "wwn_with_extension": orNull(d.fullWWN()),
		"wwn_vendor_extension": orNull(d.WWNExtension),
	}
}

func (l link) report() object {
	reported := object{
		"name": l.Name, "mac_address": l.agentMAC(), "ipv4_address": orNull(l.IPv4), "ipv6_address": orNull(l.IPv6),
		"has_carrier": !l.Unplugged, "speed_mbps": 25000, "vendor": nil, "product": nil, "client_id": nil, "lldp": nil,
	}
	if l.kind == "" {
		reported["vendor"], reported["product"] = "0x8086", "0x159b"
	}
	return reported
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
