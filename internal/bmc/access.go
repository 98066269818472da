// Package bmc reads BMC addresses, surveys servers through their BMCs, and puts them back as they were found.
// It speaks Redfish and IPMI.
package bmc

import "github.com/metalstrap/metalstrap/internal/secret"

// Access is all that is needed to talk to one BMC.
type Access struct {
	Address                        Address
	Username                       string
	Password                       secret.String
	DisableCertificateVerification bool
}

// Family is the protocol and vendor dialect of a BMC.
type Family string

// The families.
const (
	IPMI    Family = "ipmi"
	Redfish Family = "redfish"
	IDRAC   Family = "idrac"
)

// BootPath is how a server gets the agent.
type BootPath string

// The boot paths.
const (
	PXE          BootPath = "pxe"
	VirtualMedia BootPath = "virtual-media"
	UEFIHTTP     BootPath = "uefi-http"
)

// Address is a parsed bmc.address.
type Address struct {
	// Text is the address as the user wrote it.
	Text     string
	Family   Family
	BootPath BootPath
	// Host is a name or an IP address, without brackets.
	Host string
	// Port is 623 by default for IPMI, and empty by default for Redfish.
	Port string
	// Endpoint is the Redfish service's scheme, host and port, as a URL.
	Endpoint string
	// SystemPath is the Redfish system, or empty when the BMC has only one.
	SystemPath string
	// Privilege is the IPMI privilege level.
	Privilege string
}
