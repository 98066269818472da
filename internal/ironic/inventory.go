package ironic

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/inventory"
	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/nodes"

	"github.com/metalstrap/metalstrap/internal/host"
)

// Inventory returns what the agent found on an inspected node.
func (c *Client) Inventory(ctx context.Context, nodeID string) (*host.Inventory, error) {
	result := nodes.GetInventory(ctx, c.api, nodeID)
	if result.Err != nil {
		return nil, explain(result.Err)
	}
	data, err := result.Extract()
	if err != nil {
		return nil, fmt.Errorf("read the inventory: %w", err)
	}
	var plugins pluginData
	// What the hooks add only enriches the records, so whatever can be read of it will do.
	_ = json.Unmarshal(data.PluginData.RawMessage, &plugins)
	return readInventory(data.Inventory, plugins), nil
}

type pluginData struct {
	Interfaces map[string]struct {
		PXE bool `json:"pxe_enabled"`
	} `json:"all_interfaces"`
	LLDP map[string]struct {
		SwitchID     string      `json:"switch_chassis_id"`
		PortID       string      `json:"switch_port_id"`
		SwitchName   string      `json:"switch_system_name"`
		UntaggedVLAN int         `json:"switch_port_untagged_vlan_id"`
		VLANs        []host.VLAN `json:"switch_port_vlans"`
	} `json:"parsed_lldp"`
}

func readInventory(found inventory.InventoryType, plugins pluginData) *host.Inventory {
	vendor, cpu := found.SystemVendor, found.CPU
	megahertz, _ := strconv.ParseFloat(cpu.Frequency, 64)
	result := &host.Inventory{
		Hostname:     found.Hostname,
		RAMMebibytes: found.Memory.PhysicalMb,
		System:       host.System{Manufacturer: vendor.Manufacturer, ProductName: vendor.ProductName, SerialNumber: vendor.SerialNumber},
		Firmware:     host.Firmware{Vendor: vendor.Firmware.Vendor, Version: vendor.Firmware.Version, Date: vendor.Firmware.BuildDate},
		CPU: host.CPU{
			Architecture: cpu.Architecture, Model: cpu.ModelName, Count: cpu.Count,
			Flags: slices.Sorted(slices.Values(cpu.Flags)), Megahertz: megahertz,
		},
	}
	for _, nic := range found.Interfaces {
		result.NICs = append(result.NICs, host.NIC{
			Name: nic.Name, MAC: strings.ToLower(nic.MACAddress), IPv4: nic.IPV4Address, IPv6: nic.IPV6Address,
			Vendor: nic.Vendor, Product: nic.Product, PCIAddress: nic.PCIAddress, SpeedMbps: nic.SpeedMbps,
			HasCarrier: nic.HasCarrier, PXE: plugins.Interfaces[nic.Name].PXE, LLDP: host.LLDP(plugins.LLDP[nic.Name]),
		})
	}
	for _, disk := range found.Disks {
		result.Disks = append(result.Disks, host.Disk{
			Name: disk.Name, ByPath: disk.ByPath, SizeBytes: disk.Size, Rotational: disk.Rotational,
			Vendor: disk.Vendor, Model: disk.Model, SerialNumber: disk.Serial, HCTL: disk.Hctl,
			WWN: disk.Wwn, WWNWithExtension: disk.WwnWithExtension, WWNVendorExtension: disk.WwnVendorExtension,
		})
	}
	return result
}
