package discover

import (
	"fmt"
	"slices"

	"github.com/metalstrap/metalstrap/internal/configedit"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

// editFor adds the servers that are new, and fills in the gaps of the others.
func editFor(servers []*server, config installconfig.Config, wanted replicas) configedit.Edit {
	edit := configedit.Edit{Template: template(servers, wanted)}
	for _, s := range servers {
		switch {
		case s.Failed():
		case !s.InConfig:
			edit.Add = append(edit.Add, s.entry())
		case s.Name != "":
			edit.Fill = append(edit.Fill, s.gaps())
		}
	}
	// A config that has a platform has made its choice, if only by leaving the default.
	if config.Provisioning.Mode == "" && len(edit.Add) > 0 {
		edit.ProvisioningNetwork = string(installconfig.Disabled)
		if slices.ContainsFunc(servers, func(s *server) bool { return s.address.NeedsProvisioningNetwork() }) {
			edit.ProvisioningNetwork = string(installconfig.Managed)
		}
	}
	return edit
}

func (s *server) entry() configedit.Host {
	entry := configedit.Host{
		Name: s.Name, Role: s.Role, BootMAC: s.BootMAC, Hints: s.RootDeviceHints,
		Address: s.BMCAddress, Username: s.reading.Row.Username, Password: s.reading.Row.Password,
		DisableCertificateVerification: s.DisableCertificateVerification,
	}
	if entry.Hints.IsEmpty() {
		for _, disk := range candidates(s.Disks) {
			entry.DiskChoices = append(entry.DiskChoices, configedit.DiskChoice{Hints: disk.Hints, Description: disk.String()})
		}
	}
	return entry
}

// gaps leaves out what the config implies without saying it: a role by position, and a hardwareProfile's disk.
func (s *server) gaps() configedit.Host {
	entry := s.entry()
	entry.Role = ""
	if !s.existing.DiskHints().IsEmpty() {
		entry.Hints = host.Hints{}
	}
	return entry
}

// template is a new config. Its gaps are empty, and not examples, so that validate names each of them.
func template(servers []*server, wanted replicas) string {
	pool := func(role host.Role, replicas int) string {
		text := fmt.Sprintf("name: %s\n  replicas: %d\n", role, replicas)
		has := func(architecture string) bool {
			return slices.ContainsFunc(servers, func(s *server) bool {
				return s.Role == role && s.survey.Architecture == architecture
			})
		}
		if has("aarch64") && !has("x86_64") {
			text += "  architecture: arm64\n"
		}
		return text
	}
	workers := 0
	for _, s := range servers {
		if s.Role == host.Worker {
			workers++
		}
	}
	pools := "controlPlane:\n  " + pool(host.Master, wanted[host.Master])
	if wanted[host.Arbiter] > 0 {
		pools += "arbiter:\n  " + pool(host.Arbiter, wanted[host.Arbiter])
	}
	pools += "compute:\n- " + pool(host.Worker, workers)
	return `# Fill in the empty values. 'metalstrap validate' names those that are left.
apiVersion: v1
baseDomain: ''  # such as example.com
metadata:
  name: ''  # the cluster's name
pullSecret: ''  # on one line, between the quotes
sshKey: ''  # your public key
networking:
  machineNetwork:
  - cidr: ''  # the hosts' network, such as 192.0.2.0/24
` + pools + `platform:
  baremetal:
    apiVIPs:
    - ''  # a free address in the machine network
    ingressVIPs:
    - ''  # another
`
}
