package redfish

import (
	"fmt"
	"strings"
)

// Drive is a disk, as the server's OS sees it.
type Drive struct {
	Serial, WWN, Model string
	Size               int64
}

// MAC is that of the BMC's own network port.
func (b *BMC) MAC() string { return "b0:7b:" + b.uniqueOctets() }

// USBMAC is that of the server's end of the USB link to the BMC. It is empty where the BMC lists none.
func (b *BMC) USBMAC() string {
	switch b.options.Vendor {
	case Supermicro:
		return SharedUSBMAC
	case Lenovo:
		return "0a:8f:" + b.uniqueOctets()
	default:
		return ""
	}
}

func (b *BMC) uniqueOctets() string {
	return strings.Join([]string{b.uuid[0:2], b.uuid[2:4], b.uuid[4:6], b.uuid[6:8]}, ":")
}

func ethernet(mac string) object {
	mac = strings.ToUpper(mac)
	return object{"MACAddress": mac, "PermanentMACAddress": mac, "Status": healthy()}
}

func (b *BMC) serveNICs(t tree) {
	own := b.managerPath() + "/EthernetInterfaces"
	t.list(own, "EthernetInterface", t.put(own+"/1", "EthernetInterface", ethernet(b.MAC())))

	at := b.SystemPath() + "/EthernetInterfaces"
	var nics []string
	for i, mac := range b.options.MACs {
		fields := ethernet(mac)
		if i < len(b.options.Links) {
			fields["LinkStatus"] = b.options.Links[i]
		}
		nics = append(nics, t.put(fmt.Sprint(at, "/", i+1), "EthernetInterface", fields))
	}
	if mac := b.USBMAC(); mac != "" {
		fields := ethernet(mac)
		fields["Links"] = object{"HostInterface": link(b.managerPath() + "/HostInterfaces/1")}
		nics = append(nics, t.put(at+"/ToManager", "EthernetInterface", fields))
	}
	t.list(at, "EthernetInterface", nics...)
}

// serveAdapter serves the add-in card, and returns a link to the list of cards.
// Lenovo's has only the older kind of port, and writes MACs without separators.
func (b *BMC) serveAdapter(t tree) object {
	card := b.chassisPath() + "/NetworkAdapters/1"
	var functions, ports []string
	for i, mac := range b.options.AddInMACs {
		if b.options.Vendor == Lenovo {
			bare := strings.ToUpper(strings.ReplaceAll(mac, ":", ""))
			port := object{"AssociatedNetworkAddresses": []string{bare}, "LinkStatus": "Up"}
			ports = append(ports, t.put(fmt.Sprint(card, "/NetworkPorts/", i), "NetworkPort", port))
			continue
		}
		function := object{"Ethernet": object{"MACAddress": mac}}
		functions = append(functions, t.put(fmt.Sprint(card, "/Functions/", i), "NetworkDeviceFunction", function))
		// The second address is the one that the card sends LLDP from.
		port := object{"Ethernet": object{"AssociatedMACAddresses": []string{mac, "0e" + mac[2:]}}, "LinkStatus": "LinkUp"}
		ports = append(ports, t.put(fmt.Sprint(card, "/Ports/", i), "Port", port))
	}
	fields := object{"NetworkDeviceFunctions": t.list(card+"/Functions", "NetworkDeviceFunction", functions...)}
	if b.options.Vendor == Lenovo {
		fields["NetworkPorts"] = t.list(card+"/NetworkPorts", "NetworkPort", ports...)
	} else {
		fields["Ports"] = t.list(card+"/Ports", "Port", ports...)
	}
	return t.list(b.chassisPath()+"/NetworkAdapters", "NetworkAdapter", t.put(card, "NetworkAdapter", fields))
}

func (b *BMC) serveStorage(t tree) {
	controller := b.SystemPath() + "/Storage/1"
	var drives []object
	var volumes []string
	for i, disk := range b.options.Drives {
		volumePath := fmt.Sprint(controller, "/Volumes/", i)
		volume := object{"CapacityBytes": disk.Size, "VolumeType": "RawDevice"}
		physical := []Drive{disk}
		if b.options.RAID {
			volume = object{"CapacityBytes": disk.Size, "RAIDType": "RAID1", "Identifiers": identifiers(disk.WWN)}
			physical = []Drive{{disk.Serial + "-A", "", disk.Model, disk.Size}, {disk.Serial + "-B", "", disk.Model, disk.Size}}
		}
		hasVolume := b.options.RAID || b.options.Vendor == Dell
		var members []object
		for _, drive := range physical {
			fields := b.describeDrive(drive)
			if hasVolume {
				fields["Links"] = object{"Volumes": []object{link(volumePath)}}
			}
			path := fmt.Sprint(controller, "/Drives/", len(drives)+len(members))
			members = append(members, link(t.put(path, "Drive", fields)))
		}
		drives = append(drives, members...)
		if hasVolume {
			volume["Links"] = object{"Drives": members}
			volumes = append(volumes, t.put(volumePath, "Volume", volume))
		}
	}
	levels := []string{}
	if b.options.RAID {
		levels = []string{"RAID0", "RAID1"}
	}
	t.list(b.SystemPath()+"/Storage", "Storage", t.put(controller, "Storage", object{
		"Drives":             drives,
		"Volumes":            t.list(controller+"/Volumes", "Volume", volumes...),
		"StorageControllers": []object{{"MemberId": "0", "SupportedRAIDTypes": levels}},
	}))
}

func (b *BMC) describeDrive(drive Drive) object {
	if b.options.Vendor == AMI {
		drive.Serial += "      "
	}
	return object{
		"SerialNumber":  drive.Serial,
		"Model":         drive.Model,
		"CapacityBytes": drive.Size,
		"Protocol":      "SATA",
		"MediaType":     "SSD",
		"Identifiers":   identifiers(drive.WWN),
		"Status":        healthy(),
	}
}

// identifiers spells a WWN as BMCs do, and has nulls in place of a missing one.
func identifiers(wwn string) []object {
	if wwn == "" {
		return []object{{"DurableName": nil, "DurableNameFormat": nil}}
	}
	return []object{{"DurableName": strings.ToUpper(strings.TrimPrefix(wwn, "0x")), "DurableNameFormat": "NAA"}}
}
