package host

import (
	"fmt"
	"strings"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
)

// The causes of a host's silence, in the order of a boot.
const (
	// CauseBMCSlow is a BMC that keeps Ironic waiting.
	CauseBMCSlow finding.Cause = "bmc-slow"
	// CauseISONotRead is a BMC or a firmware that has never asked for the boot ISO.
	CauseISONotRead finding.Cause = "iso-not-read"
	// CauseMediaTLS is a BMC that fails the TLS handshake with the image server.
	CauseMediaTLS finding.Cause = "media-tls"
	// CauseISONotBooted is a server that has read from the ISO, but has not booted from it.
	CauseISONotBooted finding.Cause = "iso-not-booted"
	// CauseNoDHCP is a server from whose boot MAC no DHCP request has come.
	CauseNoDHCP finding.Cause = "no-dhcp-request"
	// CauseNoBootScript is a server that has a lease, but has fetched no boot script.
	CauseNoBootScript finding.Cause = "no-boot-script"
	// CauseNoKernel is a server that has its boot script, but has not loaded the kernel.
	CauseNoKernel finding.Cause = "no-kernel"
	// CauseBootLoop is a server that loads the agent's kernel again and again.
	CauseBootLoop finding.Cause = "boot-loop"
	// CauseNoRoot is a live system that has loaded its kernel, but has fetched nothing since.
	CauseNoRoot finding.Cause = "no-root"
	// CauseNoAgentImage is a live system that has never pulled the agent's image.
	CauseNoAgentImage finding.Cause = "no-agent-image"
	// CauseNoAgentCall is an agent that has been pulled, but has never called.
	CauseNoAgentCall finding.Cause = "no-agent-call"
	// CauseNoInventory is an agent that has called, but has sent no inventory.
	CauseNoInventory finding.Cause = "no-inventory"
	// CauseAgentSilent is an agent that ran, and has gone silent.
	CauseAgentSilent finding.Cause = "agent-silent"
	// CauseAgentRestarted is an agent whose token Ironic refuses.
	CauseAgentRestarted finding.Cause = "agent-restarted"
	// CauseTooSlow is a boot, a wipe or an install that makes progress, but doesn't end.
	CauseTooSlow finding.Cause = "host-too-slow"
	// CauseNodeMissing is an installed host whose Node has not joined the cluster.
	CauseNodeMissing finding.Cause = "node-missing"
)

// Diagnosis is what has probably gone wrong with a host that is still being tried.
type Diagnosis struct {
	Cause   finding.Cause
	Message string
	// NextTry is when the host will be tried again at the latest, unless it makes progress. It may be zero.
	NextTry time.Time
}

// expectation is what should happen next to a host, and what it means if it doesn't.
type expectation struct {
	what string
	// healthy is how long a healthy host may take. Zero means that silence is no sign of trouble.
	healthy time.Duration
	cause   finding.Cause
	// symptom is a format with one %s, for the time since the last progress.
	symptom string
	advice  string
}

// Diagnosis is empty unless something is being tried again, or the host has been silent for longer than a healthy one.
func (s Situation) Diagnosis() Diagnosis {
	record := s.Record
	switch {
	case s.atRest():
		return Diagnosis{}
	case record.Trouble != "":
		return Diagnosis{Cause: record.Cause, Message: record.Trouble, NextTry: record.Backoff.RetryAt}
	case s.Node == nil, !s.needsNode(), s.Node.Attempt != record.Attempt && !s.Node.Busy:
		return Diagnosis{}
	}
	awaited, silence := s.awaited(), s.since(s.Signs.LastProgress)
	if awaited.healthy == 0 || silence < awaited.healthy && !s.looping() {
		return Diagnosis{}
	}
	var diagnosis Diagnosis
	diagnosis.Cause, diagnosis.Message = s.explain()
	if !s.Node.Busy && record.Failures+1 < s.Policy.Attempts {
		diagnosis.NextTry = s.Clock.Now.Add(s.silenceLimit() - silence).Truncate(time.Second)
	}
	return diagnosis
}

func (s Situation) explain() (finding.Cause, string) {
	if s.looping() {
		return CauseBootLoop, fmt.Sprintf("%s is in a boot loop: it has loaded the agent's kernel %d times. Look at its "+
			"console, and check that it has enough memory, that its bootMode is right, and that no watchdog resets it.",
			s.Host.Name, s.Signs.Timeline.Boots())
	}
	awaited := s.awaited()
	symptom := fmt.Sprintf(awaited.symptom, roughly(s.since(s.Signs.LastProgress)))
	return awaited.cause, s.Host.Name + " " + symptom + ". " + awaited.advice
}

// looping is only ever a diagnosis. Anyone can read the kernel, so the count alone never ends an attempt.
func (s Situation) looping() bool {
	return s.Signs.Timeline.Boots() > mostBoots && !s.agentRuns() && !s.Signs.Timeline.Has(AgentCalled)
}

// overdue says why waiting for the agent any longer is hopeless, or nothing.
func (s Situation) overdue() (finding.Cause, string) {
	const mostRefusedHeartbeats, longestBoot = 3, 6
	switch working := s.since(s.Signs.StateSince); {
	case s.since(s.Signs.LastProgress) >= s.silenceLimit():
		return s.explain()
	case s.Signs.RefusedHeartbeats >= mostRefusedHeartbeats:
		return CauseAgentRestarted, "Ironic refuses the agent's token, so the agent or the server must have restarted"
	case s.Node.AgentKnown && working >= s.Policy.InstallTimeout:
		return CauseTooSlow, fmt.Sprintf("waited %s for %s. Look at the host's console, or raise --install-timeout",
			roughly(working), s.awaited().what)
	case !s.Node.AgentKnown && working >= longestBoot*s.Policy.BootTimeout:
		return CauseTooSlow, fmt.Sprintf("the host has gone on reading its images for %s, but its agent has not come up. "+
			"Look at its console", roughly(working))
	default:
		return "", ""
	}
}

func (s Situation) silenceLimit() time.Duration {
	if s.agentRuns() || s.Node.AgentKnown {
		return s.Policy.AgentTimeout
	}
	return s.Policy.BootTimeout
}

func (s Situation) agentRuns() bool {
	return s.Node.Inspected && (s.Node.AgentKnown || s.Node.State == Manageable || s.Node.State == Available)
}

// joinCause makes a node's maintenance reason, which carries the cause of a failure across a restart of the daemon.
func joinCause(cause finding.Cause, reason string) string {
	return fmt.Sprintf("[%s] %s", cause, reason)
}

func splitCause(maintenanceReason string) (finding.Cause, string) {
	cause, reason, found := strings.Cut(maintenanceReason, "] ")
	if !found || !strings.HasPrefix(cause, "[") {
		return CauseAttemptFailed, "its node was put in maintenance: " + maintenanceReason
	}
	return finding.Cause(cause[1:]), reason
}

func (s Situation) awaited() expectation {
	switch node := s.Node; {
	case node.State == Enrolled, node.State == Verifying:
		return s.expectBMC("the BMC to answer Ironic")
	case node.State == Inspecting && s.Record.hasInventory():
		return expectation{what: "Ironic to store the inventory"}
	case node.State == Inspecting:
		return s.expectBMC("the BMC to start the server")
	case s.Record.Stage.AtLeast(Written):
		return expectation{
			what: "the server to restart from its disk", cause: CauseNodeStuck,
			symptom: "has CoreOS on its disk, but Ironic stopped %s ago", advice: "Read ironic.log.",
		}
	case !node.Inspected && node.State != InspectWait, node.failed() && !s.writeIsInterrupted():
		return expectation{what: "Ironic"}
	case !s.agentRuns():
		return s.expectBoot()
	case node.State == Cleaning && !s.Policy.WipeAllDisks:
		// Every node passes through this state, with nothing to do there.
		return expectation{what: "Ironic"}
	case node.State == Cleaning, node.State == CleanWait:
		return s.expectAgent("the agent to wipe the disks")
	case node.State == Deploying, node.State == DeployWait, s.writeIsInterrupted():
		return s.expectAgent("the agent to write CoreOS to the disk")
	default:
		return s.expectAgent("the agent's heartbeat")
	}
}

func (s Situation) expectBMC(what string) expectation {
	return expectation{
		what: what, healthy: s.busyLimit() / 2, cause: CauseBMCSlow,
		symptom: "has kept Ironic waiting for %s",
		advice:  "Its BMC answers very slowly, or not to the end. Restart the BMC, and read ironic.log.",
	}
}

func (s Situation) expectAgent(what string) expectation {
	healthy := s.Policy.AgentTimeout * 2 / 3
	if s.agentIsHeard() && s.Node.Busy {
		return expectation{
			what: what, healthy: healthy, cause: CauseAgentUnreachable,
			symptom: "runs the agent, but Ironic has been held up for %s",
			advice:  "It may be unable to call the agent back: check that this machine can reach port 9999 of the host.",
		}
	}
	return expectation{
		what: what, healthy: healthy, cause: CauseAgentSilent,
		symptom: "ran the agent, which has been silent for %s",
		advice:  "It may have crashed, or the host may have lost power or its network. Look at the host's console.",
	}
}

// firmwareTime is how long a server's firmware may take to reach its boot device.
func (s Situation) firmwareTime() time.Duration { return s.Policy.BootTimeout * 2 / 5 }

// stepTime is how long any later step of a boot may take.
func (s Situation) stepTime() time.Duration { return s.Policy.BootTimeout / 5 }

// expectBoot follows a boot through the services that it uses, from the last backwards.
func (s Situation) expectBoot() expectation {
	switch seen := s.Signs.Timeline; {
	case seen.Has(AgentCalled):
		return expectation{
			what: "the agent's inventory", healthy: s.stepTime(), cause: CauseNoInventory,
			symptom: "called %s ago, but has sent no inventory",
			advice:  "Look at the agent's log on the host's console: journalctl -u ironic-agent.",
		}
	case seen.Has(AgentImagePulled):
		return expectation{
			what: "the agent to call", healthy: s.stepTime(), cause: CauseNoAgentCall,
			symptom: "pulled the agent's image %s ago, but the agent has never called",
			advice: "Check that the host can reach " + s.Site.IronicURL +
				", and look at its console: journalctl -u ironic-agent.",
		}
	case seen.Has(RootFetched):
		return expectation{
			what: "the host to pull the agent's image", healthy: s.stepTime(), cause: CauseNoAgentImage,
			symptom: "fetched its root %s ago, but has never pulled the agent's image",
			advice: "The live system may have lost its network, or be in emergency mode. " +
				"Check its networkConfig, and look at its console.",
		}
	case seen.Boots() > 0:
		// A BMC that copies the ISO in pieces reads the kernel too, before the firmware has started.
		return expectation{
			what: "the live system to come up", healthy: s.firmwareTime(), cause: CauseNoRoot,
			symptom: "loaded its kernel %s ago, but has fetched neither its root nor the agent's image",
			advice:  "Check that it gets an address, by DHCP or from its networkConfig, and can reach " + s.Site.MediaURL + ".",
		}
	case s.Host.BMC.Address.BootPath == bmc.PXE:
		return s.expectNetworkBoot()
	default:
		return s.expectISOBoot()
	}
}

func (s Situation) expectISOBoot() expectation {
	const what = "the BMC to read the boot ISO"
	switch {
	case s.Signs.Timeline.Has(ImageRead):
		return expectation{
			what: "the server to boot from the ISO", healthy: s.firmwareTime(), cause: CauseISONotBooted,
			symptom: "last read from the ISO %s ago, but has not booted from it",
			advice: "Look at its console, and check its bootMode, its boot order, that the BMC's licence includes " +
				"virtual media, and that the host can reach " + s.Site.MediaURL + ".",
		}
	case s.Signs.TLSFailure != "":
		return expectation{
			what: what, healthy: time.Nanosecond, cause: CauseMediaTLS,
			symptom: "was powered on %s ago, but its BMC fails the TLS handshake with the image server",
			advice:  s.adviseOnTLS(),
		}
	case s.Host.BMC.Address.BootPath == bmc.UEFIHTTP:
		return expectation{
			what: "the firmware to fetch the boot ISO", healthy: s.firmwareTime(), cause: CauseISONotRead,
			symptom: "was powered on %s ago, but has never asked for the ISO",
			advice: "Check that HTTP boot is on, that the host gets a DHCP lease, and that it can reach " +
				s.Site.ISOServer + ".",
		}
	default:
		return expectation{
			what: what, healthy: s.stepTime(), cause: CauseISONotRead,
			symptom: "was powered on %s ago, but its BMC has never asked for the ISO",
			advice:  "Check that the BMC's network can reach " + s.Site.ISOServer + ".",
		}
	}
}

func (s Situation) adviseOnTLS() string {
	return "Make the BMC trust ca.crt in the state folder, or leave out --virtual-media-https (" +
		s.Signs.TLSFailure + ")."
}

func (s Situation) explainRefusedMedia() string {
	switch {
	case s.Signs.TLSFailure != "":
		return "the BMC fails the TLS handshake with the image server. " + s.adviseOnTLS()
	case !s.Signs.Timeline.Has(ImageRead):
		return "the BMC won't take the ISO, and has never asked for it. Check that its network can reach " +
			s.Site.ISOServer + ", or try --virtual-media-https."
	default:
		return "the BMC reached the ISO, but won't take it."
	}
}

func (s Situation) expectNetworkBoot() expectation {
	const what = "the server's DHCP request"
	switch seen := s.Signs.Timeline; {
	case seen.Has(BootScript):
		return expectation{
			what: "the server to load the kernel", healthy: s.stepTime(), cause: CauseNoKernel,
			symptom: "fetched its boot script %s ago, but has not loaded the kernel",
			advice:  "Look at iPXE's error on its console, and check the provisioning network's MTU.",
		}
	case seen.Has(DHCPLease):
		return expectation{
			what: "the server to fetch its boot script", healthy: s.stepTime(), cause: CauseNoBootScript,
			symptom: "got a DHCP lease %s ago, but has fetched no boot script",
			advice: "Check its bootMode, that TFTP and " + s.Site.MediaURL +
				" aren't blocked, and that no other DHCP server answers.",
		}
	case len(s.Site.StrangeMACs) > 0:
		return expectation{
			what: what, healthy: s.firmwareTime(), cause: CauseNoDHCP,
			symptom: "was powered on %s ago, and DHCP requests have come only from MACs that aren't in the config",
			advice: "If one of them is this host's, make it the bootMACAddress: " +
				strings.Join(s.Site.StrangeMACs, ", ") + ".",
		}
	default:
		return expectation{
			what: what, healthy: s.firmwareTime(), cause: CauseNoDHCP,
			symptom: "was powered on %s ago, but no DHCP or boot request has come from " + s.Host.BootMAC,
			advice:  "Check that this NIC is cabled to the provisioning network, untagged, and that PXE is on for it.",
		}
	}
}

// MissingNode says what has probably gone wrong once a host's Node is late in joining the cluster.
// It repeats the host's warnings, as one of them is often the cause.
func MissingNode(record Record, waited time.Duration, policy Policy) Diagnosis {
	limit := policy.BootTimeout
	if record.Role == Worker {
		// A worker gets its config only once the control plane serves it.
		limit *= 3
	}
	if waited < limit {
		return Diagnosis{}
	}
	message := fmt.Sprintf("%s was installed and handed off %s ago, but its Node has not joined the cluster. Look at its "+
		"console: it may have no boot entry for the disk, have booted an old system on another disk, or be unable to "+
		"reach the API VIP.", record.Name, roughly(waited))
	for _, found := range record.Findings {
		if found.Severity == finding.Warning {
			message += "\nBefore the install, it had this warning: " + found.Message
		}
	}
	return Diagnosis{Cause: CauseNodeMissing, Message: message}
}

func roughly(d time.Duration) string {
	if d < 2*time.Minute {
		return fmt.Sprintf("%d s", int(d.Seconds()))
	}
	return fmt.Sprintf("%d min", int(d.Minutes()))
}
