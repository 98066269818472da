package qemu

import (
	"fmt"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/redfish"
)

const firstNICSlot = 3

// NICName is the name that udev gives to the NIC at this index of Machine.NICs.
func NICName(index int) string { return fmt.Sprintf("enp0s%d", firstNICSlot+index) }

func (m *Machine) arguments(boot redfish.Boot) []string {
	// A reboot that the BMC didn't order would go uncounted, so it powers off.
	arguments := []string{
		"-accel", "tcg", "-machine", "q35", "-cpu", "qemu64,+rdrand", "-m", "2048",
		"-nodefaults", "-no-reboot", "-display", "none", "-serial", "stdio",
		"-rtc", "base=" + time.Now().Add(m.ClockOffset).UTC().Format("2006-01-02T15:04:05"),
		"-device", "virtio-scsi-pci,addr=2",
	}
	if m.ProductName != "" {
		arguments = append(arguments, "-smbios", "type=1,product="+m.ProductName)
	}
	if boot.UEFI {
		arguments = append(arguments,
			"-drive", "if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.fd",
			"-drive", "if=pflash,format=raw,snapshot=on,file=/usr/share/OVMF/OVMF_VARS_4M.fd")
	}
	for i, disk := range m.Disks {
		arguments = append(arguments,
			"-drive", fmt.Sprintf("if=none,id=disk%d,format=raw,file=%s", i, disk.Path),
			"-device", fmt.Sprintf("scsi-hd,drive=disk%d,scsi-id=%d,serial=%s,wwn=%s", i, i, disk.Serial, disk.WWN))
	}
	for i, nic := range m.NICs {
		arguments = append(arguments,
			"-netdev", fmt.Sprintf("tap,id=nic%d,ifname=%s,script=no,downscript=no", i, nic.Tap),
			"-device", nicDevice(i, nic, boot))
	}
	return arguments
}

func nicDevice(index int, nic NIC, boot redfish.Boot) string {
	device := fmt.Sprintf("virtio-net-pci,netdev=nic%d,mac=%s,addr=%d", index, nic.MAC, firstNICSlot+index)
	if index == 0 && boot.Device == redfish.PXE {
		device += ",bootindex=0"
	}
	// QEMU's option ROM is iPXE. Without it, UEFI has to fetch the product's.
	if boot.UEFI || boot.Device != redfish.PXE {
		device += ",romfile="
	}
	return device
}

func cdArguments(socket string, boot redfish.Boot) []string {
	device := "scsi-cd,drive=cd,scsi-id=15"
	if boot.Device == redfish.CD {
		device += ",bootindex=0"
	}
	return []string{"-drive", "if=none,id=cd,format=raw,readonly=on,file=nbd:unix:" + socket, "-device", device}
}
