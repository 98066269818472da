package host

import (
	"fmt"
	"strings"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
)

// expectation is what should happen next to a host, and what it means if it doesn't.
type expectation struct {
	what string
	// patience is how long a healthy host may take. Zero means that silence is no sign of trouble.
	patience time.Duration
	// symptom has one verb, for the time since the last progress.
	symptom string
	advice  string
}

// Diagnosis says what has probably gone wrong, once a host has been silent for longer than a healthy one is.
func (s Situation) Diagnosis() string {
	if s.Node == nil || s.Record.Finished() || s.Record.Blocked != "" {
		return ""
	}
	awaited := s.awaited()
	if awaited.patience == 0 || s.Now.Sub(s.Signs.LastProgress) < awaited.patience && !s.looping() {
		return ""
	}
	return s.explain()
}

func (s Situation) explain() string {
	if s.looping() {
		return fmt.Sprintf("%s is in a boot loop: it has loaded the agent's kernel %d times. Look at its console, "+
			"and check that it has enough memory, that its bootMode is right, and that no watchdog resets it.",
			s.Host.Name, s.Signs.Timeline.Boots())
	}
	awaited := s.awaited()
	return s.Host.Name + " " + fmt.Sprintf(awaited.symptom, roughly(s.Now.Sub(s.Signs.LastProgress))) + ". " + awaited.advice
}

// looping allows for a second boot, which Ironic itself may ask for.
func (s Situation) looping() bool { return s.Signs.Timeline.Boots() > 2 && !s.agentRuns() }

func (s Situation) awaited() expectation {
	switch node := s.Node; {
	case node.State == Enrolled, node.State == Verifying:
		return expectation{what: "the BMC to answer Ironic"}
	case node.State == Inspecting && s.Signs.Timeline.Has(AgentCalled):
		return expectation{what: "Ironic to store the inventory"}
	case node.State == Inspecting:
		return expectation{what: "the BMC to start the server"}
	case s.Record.Begun() && s.Record.Stage != Installing:
		return expectation{what: "the server to restart from its disk", symptom: "has CoreOS on its disk, but Ironic stopped %s ago", advice: "Read ironic.log."}
	case !node.Inspected && node.State != InspectWait, node.failed():
		return expectation{what: "Ironic"}
	case !s.agentRuns():
		return s.expectBoot()
	case node.State == Cleaning && !s.Policy.WipeAllDisks:
		// Every node passes through this state, with nothing to do there.
		return expectation{what: "Ironic"}
	case node.State == Cleaning, node.State == CleanWait:
		return s.expectAgent("the agent to wipe the disks")
	case node.State == Deploying, node.State == DeployWait:
		return s.expectAgent("the agent to write CoreOS to the disk")
	default:
		return s.expectAgent("the agent's heartbeat")
	}
}

func (s Situation) expectAgent(what string) expectation {
	if s.Signs.AgentBeats && s.Node.Busy {
		return expectation{what, s.Policy.AgentTimeout * 2 / 3, "runs the agent, but Ironic has been held up for %s",
			"It may be unable to call the agent back: check that this machine can reach port 9999 of the host."}
	}
	return expectation{what, s.Policy.AgentTimeout * 2 / 3, "ran the agent, which has been silent for %s",
		"It may have crashed, or the host may have lost power or its network. Look at the host's console."}
}

// expectBoot follows a boot through the services that it uses, from the last backwards.
func (s Situation) expectBoot() expectation {
	seen, soon := s.Signs.Timeline, s.Policy.BootTimeout/5
	switch {
	case seen.Has(AgentCalled):
		return expectation{"the agent's inventory", soon, "called %s ago, but Ironic has no inventory from it",
			"Look at the agent's log on the host's console: journalctl -u ironic-agent."}
	case seen.Has(AgentImagePulled):
		return expectation{"the agent to call", soon, "pulled the agent's image %s ago, but the agent has never called",
			"Check that the host can reach " + s.Signs.IronicURL + ", and look at its console: journalctl -u ironic-agent."}
	case seen.Has(RootFetched):
		return expectation{"the host to pull the agent's image", soon, "fetched its root %s ago, but has never pulled the agent's image",
			"The live system may have lost its network, or be in emergency mode. Check its networkConfig, and look at its console."}
	case seen.Boots() > 0:
		// A BMC that copies the ISO reads the kernel too, before the firmware has started.
		return expectation{"the live system to come up", s.firmwareTime(), "loaded its kernel %s ago, but has fetched neither its root nor the agent's image",
			"Check that it gets an address, by DHCP or from its networkConfig, and can reach " + s.Signs.MediaURL + "."}
	case s.Host.BMC.Address.BootPath == bmc.PXE:
		return s.expectNetworkBoot()
	default:
		return s.expectISOBoot()
	}
}

// firmwareTime is how long a server's firmware may take to reach its boot device.
func (s Situation) firmwareTime() time.Duration { return s.Policy.BootTimeout * 2 / 5 }

func (s Situation) expectISOBoot() expectation {
	const what = "the BMC to read the boot ISO"
	switch {
	case s.Signs.Timeline.Has(ImageRead):
		return expectation{"the server to boot from the ISO", s.firmwareTime(), "last read from the ISO %s ago, but has not booted from it",
			"Look at its console, and check its bootMode, its boot order and that the BMC's licence includes virtual media."}
	case s.Signs.TLSFailure != "":
		return expectation{what, time.Nanosecond, "was powered on %s ago, but its BMC fails the TLS handshake with the image server",
			s.adviseOnTLS()}
	case s.Host.BMC.Address.BootPath == bmc.UEFIHTTP:
		return expectation{"the firmware to fetch the boot ISO", s.firmwareTime(), "was powered on %s ago, but has never asked for the ISO",
			"Check that HTTP boot is on, that the host gets a DHCP lease, and that it can reach " + s.Signs.ISOServer + "."}
	default:
		return expectation{what, s.Policy.BootTimeout / 5, "was powered on %s ago, but its BMC has never asked for the ISO",
			"Check that the BMC's network can reach " + s.Signs.ISOServer + "."}
	}
}

func (s Situation) adviseOnTLS() string {
	return "Make the BMC trust ca.crt in the state folder, or leave out --virtual-media-https (" + s.Signs.TLSFailure + ")."
}

func (s Situation) explainRefusedMedia() string {
	switch {
	case s.Signs.TLSFailure != "":
		return "the BMC fails the TLS handshake with the image server. " + s.adviseOnTLS()
	case !s.Signs.Timeline.Has(ImageRead):
		return "the BMC won't take the ISO, and has never asked for it. Check that its network can reach " + s.Signs.ISOServer +
			", or try --virtual-media-https."
	default:
		return "the BMC reached the ISO, but won't take it."
	}
}

func (s Situation) expectNetworkBoot() expectation {
	const what = "the server's DHCP request"
	seen, soon := s.Signs.Timeline, s.Policy.BootTimeout/5
	switch {
	case seen.Has(BootScript):
		return expectation{"the server to load the kernel", soon, "fetched its boot script %s ago, but has not loaded the kernel",
			"Look at iPXE's error on its console, and check the provisioning network's MTU."}
	case seen.Has(DHCPLease):
		return expectation{"the server to fetch its boot script", soon, "got a DHCP lease %s ago, but has fetched no boot script",
			"Check its bootMode, that TFTP and " + s.Signs.MediaURL + " aren't blocked, and that no other DHCP server answers."}
	case len(s.Signs.StrangeMACs) > 0:
		return expectation{what, s.firmwareTime(), "was powered on %s ago, and DHCP requests have come only from MACs that aren't in the config",
			"If one of them is this host's, make it the bootMACAddress: " + strings.Join(s.Signs.StrangeMACs, ", ") + "."}
	default:
		return expectation{what, s.firmwareTime(), "was powered on %s ago, but no DHCP or boot request has come from " + s.Host.BootMAC,
			"Check that this NIC is cabled to the provisioning network, untagged, and that PXE is on for it."}
	}
}

// MissingNode says what has probably gone wrong once a host's Node is late in joining the cluster.
func MissingNode(name string, waited time.Duration, policy Policy) string {
	if waited < policy.BootTimeout {
		return ""
	}
	return fmt.Sprintf("%s was installed and handed off %s ago, but its Node has not joined the cluster. Look at its console: it may "+
		"have no boot entry for the disk, have booted an old system on another disk, or be unable to reach the API VIP.", name, roughly(waited))
}

func roughly(d time.Duration) string {
	if d < 2*time.Minute {
		return fmt.Sprintf("%d s", int(d.Seconds()))
	}
	return fmt.Sprintf("%d min", int(d.Minutes()))
}
