// Package host makes every decision about one host, as pure functions of a Situation. Next picks the next step,
// After takes in what came of it, With takes in an event, and Tick accounts for the time.
package host

import (
	"fmt"

	"github.com/metalstrap/metalstrap/internal/bmc"
)

// Role is what a host was assigned to be.
type Role string

// The roles.
const (
	Master  Role = "master"
	Arbiter Role = "arbiter"
	Worker  Role = "worker"
)

// BootMode is the firmware mode, spelt as in install-config.yaml.
type BootMode string

// The boot modes.
const (
	UEFI           BootMode = "UEFI"
	UEFISecureBoot BootMode = "UEFISecureBoot"
	Legacy         BootMode = "legacy"
)

// ID names a host within one install, whatever becomes of its name and its MACs. It is safe in a URL and a node's name.
type ID string

// Host is one server as the config describes it, with defaults applied.
type Host struct {
	// ID is given by the plan, and is empty in a config as it is read.
	ID   ID
	Name string
	Role Role
	// Install means that metalstrap installs the host. Any other is only read, and is left to the cluster.
	Install bool
	// MachineIndex counts from 0 within the role. Workers have none.
	MachineIndex int
	BMC          bmc.Access
	// BootMAC is in lower case with colons. It is empty while it is not known.
	BootMAC  string
	BootMode BootMode
	// Architecture is x86_64 or aarch64.
	Architecture string
	// HardwareProfile is spelt as in a BareMetalHost, where the default is "unknown".
	HardwareProfile string
	// Hints is rootDeviceHints as given, or nil.
	Hints *Hints
	// ProfileHints is the disk that a profile other than the default names, or nil.
	ProfileHints *Hints
	// NetworkConfig is the nmstate document as self-contained YAML, or nil.
	NetworkConfig []byte
}

// IsControlPlane reports whether the host is a master or an arbiter.
func (h Host) IsControlPlane() bool { return h.Role != Worker }

// MachineName is the name of the host's Machine, or empty for a worker.
func (h Host) MachineName(infraID string) string {
	if !h.IsControlPlane() {
		return ""
	}
	return fmt.Sprintf("%s-%s-%d", infraID, h.Role, h.MachineIndex)
}

// DiskHints returns the hints that pick the disk. Empty hints mean the host's only disk.
func (h Host) DiskHints() Hints {
	switch {
	case h.Hints != nil:
		return *h.Hints
	case h.ProfileHints != nil:
		return *h.ProfileHints
	default:
		return Hints{}
	}
}
