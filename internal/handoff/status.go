package handoff

import (
	"encoding/json"
	"fmt"
	"math"
	"net"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	metal3 "github.com/metal3-io/baremetal-operator/apis/metal3.io/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/metalstrap/metalstrap/internal/host"
)

// maxAnnotationBytes leaves room: a record's annotations may hold 256 KiB, and kubectl apply adds an escaped copy.
const maxAnnotationBytes = 100 << 10

// statusFields is the status of a host that the operator adopts without touching it.
func statusFields(h host.Host, details *metal3.HardwareDetails) map[string]any {
	status := fields(&metal3.BareMetalHostStatus{
		OperationalStatus: metal3.OperationalStatusOK,
		PoweredOn:         true,
		HardwareProfile:   h.HardwareProfile,
		HardwareDetails:   details,
		Provisioning: metal3.ProvisionStatus{
			State:        metal3.StateProvisioned,
			BootMode:     metal3.BootMode(h.BootMode),
			CustomDeploy: &metal3.CustomDeploy{Method: deployMethod},
		},
	})
	unstructured.RemoveNestedField(status, "provisioning", "image")
	return status
}

// statusAnnotation is the status as JSON, cut down to what every cluster accepts there.
func statusAnnotation(h host.Host, inventory *host.Inventory) (string, error) {
	details := hardware(inventory)
	for i := range details.NIC {
		// The operator's webhook refuses a field that it doesn't know, and this one is recent.
		details.NIC[i].PCIAddress = ""
	}
	// A SAN lists hundreds of disks, and the cluster doesn't need the list.
	for _, disks := range [][]metal3.Storage{details.Storage, nil} {
		details.Storage = disks
		encoded, err := json.Marshal(statusFields(h, details))
		if err != nil || len(encoded) <= maxAnnotationBytes {
			return string(encoded), err
		}
	}
	return "", fmt.Errorf("its %d NICs don't fit in an annotation of %s",
		len(inventory.NICs), humanize.IBytes(maxAnnotationBytes))
}

func hardware(inventory *host.Inventory) *metal3.HardwareDetails {
	system, firmware, cpu := inventory.System, inventory.Firmware, inventory.CPU
	details := &metal3.HardwareDetails{
		Hostname:     inventory.Hostname,
		RAMMebibytes: inventory.RAMMebibytes,
		SystemVendor: metal3.HardwareSystemVendor{
			Manufacturer: system.Manufacturer, ProductName: system.ProductName, SerialNumber: system.SerialNumber,
		},
		Firmware: metal3.Firmware{BIOS: metal3.BIOS{Vendor: firmware.Vendor, Version: firmware.Version, Date: firmware.Date}},
		CPU: metal3.CPU{
			Arch: cpu.Architecture, Model: cpu.Model, Count: cpu.Count,
			Flags: slices.Sorted(slices.Values(cpu.Flags)), ClockMegahertz: metal3.ClockSpeed(math.Round(cpu.Megahertz)),
		},
	}
	for _, nic := range inventory.NICs {
		details.NIC = append(details.NIC, nicEntries(nic)...)
	}
	for _, disk := range inventory.Disks {
		details.Storage = append(details.Storage, storage(disk))
	}
	return details
}

// nicEntries gives one entry for each address. It leaves out values that the CRD would refuse the whole status for.
func nicEntries(nic host.NIC) []metal3.NIC {
	entry := metal3.NIC{
		Name: nic.Name, Model: strings.TrimSpace(nic.Vendor + " " + nic.Product), PCIAddress: nic.PCIAddress,
		SpeedGbps: nic.SpeedMbps / 1000, PXE: nic.PXE,
	}
	if mac, err := net.ParseMAC(nic.MAC); err == nil {
		entry.MAC = mac.String()
	}
	var entries []metal3.NIC
	for _, ip := range []string{nic.IPv4, nic.IPv6} {
		if ip != "" {
			entry.IP = ip
			entries = append(entries, entry)
		}
	}
	if entries == nil {
		return []metal3.NIC{entry}
	}
	return entries
}

func storage(disk host.Disk) metal3.Storage {
	entry := metal3.Storage{
		Name: disk.Name, AlternateNames: []string{disk.Name}, Type: metal3.SSD,
		Rotational: disk.Rotational, SizeBytes: metal3.Capacity(disk.SizeBytes),
		Vendor: disk.Vendor, Model: disk.Model, SerialNumber: disk.SerialNumber, HCTL: disk.HCTL,
		WWN: disk.WWN, WWNWithExtension: disk.WWNWithExtension, WWNVendorExtension: disk.WWNVendorExtension,
	}
	if disk.ByPath != "" {
		entry.Name = disk.ByPath
		entry.AlternateNames = append(entry.AlternateNames, disk.ByPath)
	}
	switch {
	case disk.Rotational:
		entry.Type = metal3.HDD
	case strings.HasPrefix(disk.Name, "/dev/nvme"):
		entry.Type = metal3.NVME
	}
	return entry
}
