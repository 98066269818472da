package ironic

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/inventory"

	"github.com/metalstrap/metalstrap/internal/host"
)

// agentReport is the body of an agent's call to continue_inspection.
type agentReport struct {
	// Error tells of collectors that have failed.
	Error     string
	Inventory struct {
		inventory.InventoryType
		Disks []agentDisk `json:"disks"`
	}
}

type agentDisk struct {
	inventory.RootDiskType
	// Transport is given by agents from OpenShift 4.21 on.
	Transport string `json:"tran"`
}

// ReadInventory reads what an agent has found.
func ReadInventory(body io.Reader) (host.Inventory, error) {
	var report agentReport
	if err := json.NewDecoder(body).Decode(&report); err != nil {
		return host.Inventory{}, fmt.Errorf("read the inventory: %w", err)
	}
	found := report.Inventory
	if len(found.Interfaces) == 0 {
		return host.Inventory{}, errors.New("the inventory has no network interface: " + report.Error)
	}
	vendor, cpu := found.SystemVendor, found.CPU
	megahertz, _ := strconv.ParseFloat(cpu.Frequency, 64)
	result := host.Inventory{
		Hostname:     found.Hostname,
		RAMMebibytes: found.Memory.PhysicalMb,
		System: host.System{
			Manufacturer: vendor.Manufacturer, ProductName: vendor.ProductName, SerialNumber: vendor.SerialNumber,
		},
		Firmware: host.Firmware{
			Vendor: vendor.Firmware.Vendor, Version: vendor.Firmware.Version, Date: vendor.Firmware.BuildDate,
		},
		CPU: host.CPU{
			Architecture: cpu.Architecture, Model: cpu.ModelName, Count: cpu.Count,
			Flags: slices.Sorted(slices.Values(cpu.Flags)), Megahertz: megahertz,
		},
	}
	// The agent gives the MAC that it booted from as the kernel's BOOTIF does, or with colons.
	pxeMAC := strings.ReplaceAll(strings.TrimPrefix(strings.ToLower(found.Boot.PXEInterface), "01-"), "-", ":")
	for _, nic := range found.Interfaces {
		mac := strings.ToLower(nic.MACAddress)
		result.NICs = append(result.NICs, host.NIC{
			Name: nic.Name, MAC: mac, IPv4: nic.IPV4Address, IPv6: nic.IPV6Address,
			Vendor: nic.Vendor, Product: nic.Product, PCIAddress: nic.PCIAddress, SpeedMbps: nic.SpeedMbps,
			HasCarrier: nic.HasCarrier, PXE: mac != "" && mac == pxeMAC,
		})
	}
	for _, disk := range found.Disks {
		result.Disks = append(result.Disks, host.Disk{
			Name: disk.Name, ByPath: disk.ByPath, SizeBytes: disk.Size, Rotational: disk.Rotational,
			Vendor: disk.Vendor, Model: disk.Model, SerialNumber: disk.Serial, HCTL: disk.Hctl,
			WWN: disk.Wwn, WWNWithExtension: disk.WwnWithExtension, WWNVendorExtension: disk.WwnVendorExtension,
			Removable: disk.Transport == "usb" || strings.Contains(disk.ByPath, "-usb"),
		})
	}
	return result, nil
}

// inventoryForIronic has what the inspection hooks of any Ironic read, ours or a site's. We use none of their results.
func inventoryForIronic(found *host.Inventory, mac string) map[string]any {
	disks := []map[string]any{}
	for _, disk := range found.Disks {
		disks = append(disks, map[string]any{"name": disk.Name, "size": disk.SizeBytes})
	}
	// A site's Ironic may insist on an interface with an address, which it never connects to.
	const documentationAddress = "192.0.2.1"
	return map[string]any{
		"hostname":   found.Hostname,
		"interfaces": []map[string]any{{"name": "boot", "mac_address": mac, "ipv4_address": documentationAddress}},
		"boot":       map[string]any{"pxe_interface": mac},
		"cpu":        map[string]any{"architecture": cmp.Or(found.CPU.Architecture, "x86_64"), "flags": []string{}},
		"memory":     map[string]any{"physical_mb": found.RAMMebibytes},
		"disks":      disks,
	}
}
