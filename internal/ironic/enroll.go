package ironic

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/nodes"
	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/ports"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
)

// Enrollment is all that goes into a new node. A node is replaced rather than edited,
// as an edit breaks it on some builds of Ironic.
type Enrollment struct {
	Host host.Host
	// Survey is nil if the BMC couldn't be read.
	Survey       *bmc.Survey
	Attempt      int
	Fingerprint  string
	Disk         host.Hints
	WipeAllDisks bool
	Boot         Boot
}

// Boot is what a node needs from the daemon to boot the agent.
type Boot struct {
	ISO             string
	Kernel          string
	Initramfs       string
	KernelArguments string
	// BMCCAFile holds the certificates that BMCs are verified with, if they aren't the system's.
	BMCCAFile string
}

// Enroll creates a node. It sends nothing to the BMC.
func (c *Client) Enroll(ctx context.Context, e Enrollment) error {
	name := c.class + "-" + strings.ReplaceAll(string(e.Host.ID), ":", "")
	err := explain(nodes.Create(ctx, c.api, nodeRequest{e, name, c.class}).Err)
	if alreadyExists(err) {
		// An earlier request got through after all.
		return fmt.Errorf("%w: the node exists", ErrTryAgain)
	}
	return err
}

// Verify gives the node its port, and has Ironic log in to the BMC.
func (c *Client) Verify(ctx context.Context, nodeID string, h host.Host) error {
	port := ports.CreateOpts{NodeUUID: nodeID, Address: portMAC(h), PXEEnabled: new(true)}
	err := explain(ports.Create(ctx, c.api, port).Err)
	if alreadyExists(err) {
		err = c.claimPort(ctx, nodeID, port.Address)
	}
	if err != nil {
		return err
	}
	return c.moveTo(ctx, nodeID, nodes.TargetManage)
}

// portMAC returns the MAC of the one port by which Ironic finds the node. A host whose MAC is not known yet
// gets a locally administered one, which no server has.
func portMAC(h host.Host) string {
	sum := sha256.Sum256([]byte(h.BMC.Address.Text))
	return cmp.Or(h.BootMAC, net.HardwareAddr(append([]byte{0x02}, sum[:5]...)).String())
}

// claimPort succeeds if the port with this MAC belongs to the node. Ironic makes a port for each MAC that a BMC lists,
// so another node of ours may have it, from a config entry that has since been corrected. That port is deleted, so
// that the next try can succeed.
func (c *Client) claimPort(ctx context.Context, nodeID, mac string) error {
	pages, err := ports.List(c.api, ports.ListOpts{Address: mac, Fields: []string{"uuid", "node_uuid"}}).AllPages(ctx)
	if err != nil {
		return explain(err)
	}
	found, err := ports.ExtractPorts(pages)
	switch {
	case err != nil:
		return err
	case len(found) == 0:
		return fmt.Errorf("%w: the port has just been removed", ErrTryAgain)
	case found[0].NodeUUID == nodeID:
		return nil
	}
	owner, err := nodes.Get(ctx, c.api, found[0].NodeUUID).Extract()
	if err != nil {
		return explain(err)
	}
	if owner.ResourceClass != c.class {
		return fmt.Errorf("%w: the MAC %s belongs to its node %s, so the server has another manager",
			ErrRefused, mac, owner.UUID)
	}
	if err := explain(ports.Delete(ctx, c.api, found[0].UUID).Err); err != nil {
		return err
	}
	return fmt.Errorf("%w: the port was another node's", ErrTryAgain)
}

func alreadyExists(err error) bool {
	return errors.Is(err, ErrRefused) && strings.Contains(err.Error(), "already exists")
}

// nodeRequest stands in for nodes.CreateOpts, which has no instance_info.
type nodeRequest struct {
	Enrollment
	name, class string
}

func (r nodeRequest) ToNodeCreateMap() (map[string]any, error) {
	capabilities, instanceCapabilities := "boot_mode:uefi", map[string]any{}
	switch r.Host.BootMode {
	case host.Legacy:
		capabilities = "boot_mode:bios"
	case host.UEFISecureBoot:
		capabilities += ",secure_boot:true"
		instanceCapabilities["secure_boot"] = "true"
	case host.UEFI:
	}
	address := r.Host.BMC.Address
	node := map[string]any{
		"name":              r.name,
		"resource_class":    r.class,
		"description":       r.Host.Name,
		"driver":            string(address.Family),
		"driver_info":       r.driverInfo(),
		"boot_interface":    bootInterface(address),
		"deploy_interface":  "custom-agent",
		"inspect_interface": "agent",
		// Left unset, it would let Ironic and install_coreos wipe other disks.
		"automated_clean": r.WipeAllDisks,
		"properties":      map[string]any{"cpu_arch": r.Host.Architecture, "capabilities": capabilities},
		"instance_info":   map[string]any{"root_device": rootDevice(r.Disk), "capabilities": instanceCapabilities},
		"extra":           map[string]any{idKey: r.Host.ID, attemptKey: r.Attempt, fingerprintKey: r.Fingerprint},
	}
	if address.Family == bmc.IDRAC {
		// The power interface is Ironic's to pick: idrac-redfish is deprecated, and older releases have no other.
		node["management_interface"] = "idrac-redfish"
	}
	return node, nil
}

func bootInterface(address bmc.Address) string {
	switch {
	case address.BootPath == bmc.PXE:
		return "ipxe"
	case address.BootPath == bmc.UEFIHTTP:
		return "redfish-https"
	case address.Family == bmc.IDRAC:
		return "idrac-redfish-virtual-media"
	default:
		return "redfish-virtual-media"
	}
}

func (r nodeRequest) driverInfo() map[string]any {
	access, survey := r.Host.BMC, cmp.Or(r.Survey, &bmc.Survey{})
	info := map[string]any{"fast_track": true}
	set := func(key, value string) {
		if value != "" {
			info[key] = value
		}
	}
	if access.Address.BootPath == bmc.PXE {
		set("deploy_kernel", r.Boot.Kernel)
		set("deploy_ramdisk", r.Boot.Initramfs)
		set("kernel_append_params", "%default% "+r.Boot.KernelArguments)
	} else {
		set("deploy_iso", r.Boot.ISO)
		set("external_http_url", r.Boot.ISO)
	}
	if access.Address.Family == bmc.IPMI {
		set("ipmi_address", access.Address.Host)
		set("ipmi_port", access.Address.Port)
		set("ipmi_username", access.Username)
		set("ipmi_password", access.Password.Reveal())
		set("ipmi_priv_level", access.Address.Privilege)
		set("ipmi_cipher_suite", survey.IPMICipherSuite)
		return info
	}
	set("redfish_address", access.Address.Endpoint)
	set("redfish_system_id", access.Address.SystemPath)
	set("redfish_username", access.Username)
	set("redfish_password", access.Password.Reveal())
	if survey.AcceptsBasicAuth {
		// Ironic never logs out, and a BMC allows only a few sessions.
		set("redfish_auth_type", "basic")
	}
	set("redfish_verify_ca", r.Boot.BMCCAFile)
	if access.DisableCertificateVerification {
		info["redfish_verify_ca"] = false
	}
	return info
}
