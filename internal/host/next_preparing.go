package host

import (
	"fmt"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
)

// The causes that stop a host before its inventory is judged.
const (
	// CausePoweredOn is a server that is on, and that we have no consent to restart.
	CausePoweredOn finding.Cause = "powered-on"
	// CauseRootOnCD is a live system that runs from the CD, which is ejected before the install.
	CauseRootOnCD finding.Cause = "root-on-cd"
	// CauseAgentClock is a host whose clock is so far off that Ironic won't accept its agent's certificate.
	CauseAgentClock finding.Cause = "agent-clock"
)

// freshSurvey is how old the BMC's word on the power may be when a server that isn't ours yet gets its first write.
const freshSurvey = time.Minute

// nextToCheckBMC reads the host's BMC, and then compares it with all the others. It writes nothing.
func (s Situation) nextToCheckBMC() Step {
	switch {
	case s.LoginWasRefused():
		return note(s.Record.block(CauseRefusedLogin,
			refusedLogin+". A restart doesn't try the same one again, as that could lock the account"))
	case s.isBackingOff():
		return s.waitFor("the next try")
	case !s.BMC.Passed:
		return s.doAndWaitFor(Survey, "the BMC to answer")
	default:
		return s.doAndWaitFor(Compare, "the other hosts' BMCs to answer")
	}
}

// nextWhilePreparing leads from a checked BMC to the install.
func (s Situation) nextWhilePreparing() Step {
	node, record := s.Node, s.Record
	switch {
	case s.hasUnknownDeployment():
		return s.uncertain("Ironic has a deployment that the journal doesn't know of")
	case record.BootedNode != "" && (node == nil || node.ID != record.BootedNode || s.nodeIsOutdated()):
		return note(record.startAgain())
	case record.BootedNode != "":
		if step, stops := s.checkLiveSystem(); stops {
			return step
		}
	}

	switch {
	case s.isBackingOff():
		return s.waitFor("the next try")
	case node == nil:
		return s.do(Enroll)
	case node.Busy:
		return s.awaitIronic()
	case s.nodeIsOutdated():
		return s.discardNode()
	case node.failed():
		return s.fail(node.ErrorKind, node.Error)
	case node.InMaintenance:
		return s.failAsStopped()
	case node.State == Enrolled, node.State == Manageable && !node.Inspected:
		return s.nextToBoot()
	case node.State == InspectWait && record.hasInventory():
		return s.do(SendInventory)
	case node.State == InspectWait, node.State == CleanWait:
		// The BMC has done its part, so later trouble gets the full time again.
		s.Record = record.recovered()
		return s.awaitAgent()
	case node.State == Manageable, node.State == Available:
		return s.nextOnceInspected()
	default:
		return s.awaitIronic()
	}
}

// hasUnknownDeployment catches a journal that is older than Ironic's database, such as a restored copy.
func (s Situation) hasUnknownDeployment() bool {
	node := s.Node
	if node == nil {
		return false
	}
	return node.Attempt >= s.Record.Attempt && node.deploymentStarted() ||
		node.Attempt >= s.Record.ReinstallFrom && node.State == Active
}

// nodeIsOutdated reports whether the node must make way for a new one. A node is never repaired in place.
func (s Situation) nodeIsOutdated() bool {
	return s.Node.Attempt != s.Record.Attempt || s.Node.Fingerprint != s.Fingerprints.Settings || s.Node.OwnParent
}

func (s Situation) discardNode() Step {
	if !s.Node.InMaintenance {
		return s.doAndWaitFor(PutInMaintenance, "the node is being replaced")
	}
	return s.do(Remove)
}

// nextToBoot holds the only two steps that can lead to the first write to a BMC. Verifying is one, as Ironic
// clears the job queue of a Dell then.
func (s Situation) nextToBoot() Step {
	isOurs := s.serverIsOurs()
	switch {
	case s.Node.State == Manageable && s.Site.Lacking != "":
		return s.waitFor(s.Site.Lacking)
	case s.Node.State == Manageable && s.Signs.ImagesFor != s.Node.ID:
		return s.do(BuildImages)
	case !isOurs && s.Clock.Now.Sub(s.BMC.SurveyedAt) > freshSurvey:
		return s.doAndWaitFor(Survey, "the BMC to answer")
	case s.isOnWithoutConsent():
		return note(s.blockAsPoweredOn())
	case s.Node.State == Enrolled:
		return s.do(Verify)
	}
	if !isOurs {
		s.Record.Original = s.original()
	}
	s.Record.BootedNode, s.Record.InventoryOf, s.Record.Probe = s.Node.ID, "", nil
	s.Record.PutBack, s.Record.Withheld = false, s.isWrongServer()
	return s.do(Inspect)
}

// serverIsOurs reports whether this install has booted the server that the host's BMC address leads to.
func (s Situation) serverIsOurs() bool {
	return s.Record.Original != nil && s.Record.Original.BMC == s.Host.BMC.Address.Text
}

func (s Situation) isOnWithoutConsent() bool { return s.isOn() && !s.mayRestart() }

// mayRestart reports whether the server is ours, or a person has agreed to its restart.
func (s Situation) mayRestart() bool {
	consent := s.Policy.MayTakeOver(s.Host.Name) || s.Record.TakeOver == s.Host.BMC.Address.Text || s.Fleet.Reinstalled
	return consent || s.serverIsOurs()
}

// isOn goes by Ironic only where there is no survey, as Ironic reads the power once and not again.
func (s Situation) isOn() bool {
	if s.BMC.Survey != nil && !s.BMC.Survey.PowerUnknown {
		return s.BMC.Survey.PoweredOn
	}
	return s.Node != nil && s.Node.PoweredOn && !s.nodeIsOutdated()
}

func (s Situation) blockAsPoweredOn() Record {
	server := "the server"
	if survey := s.BMC.Survey; survey != nil {
		server += " (" + survey.System.String() + ")"
	}
	return s.Record.block(CausePoweredOn, server+" is on, and this install didn't power it on, so nothing was changed. "+
		"If it is the right one, power it off and retry, or pass --take-over")
}

func (s Situation) original() *Original {
	original := &Original{
		BMC:                            s.Host.BMC.Address.Text,
		Login:                          s.Fingerprints.Login,
		DisableCertificateVerification: s.Host.BMC.DisableCertificateVerification,
	}
	if survey := s.BMC.Survey; survey != nil {
		original.Server, original.State = survey.System.String(), survey.Found()
	}
	original.State.PoweredOn = s.isOn()
	return original
}

// checkLiveSystem looks at what a booted server has shown so far, ahead of Ironic.
func (s Situation) checkLiveSystem() (step Step, stops bool) {
	if s.Signs.RootOnCD {
		return note(s.Record.block(CauseRootOnCD,
			"its root is on the CD, because this live ISO is too old for --full-iso; leave that flag out")), true
	}
	if s.Record.hasInventory() {
		if record := s.judgeIdentity(); record.Blocked != "" {
			return note(record), true
		}
		if s.Record.WrongWith != "" {
			s.Record.WrongWith, s.Record.Withheld = "", false
			return note(s.Record), true
		}
	}
	if problem := s.clockProblem(); problem != "" {
		return note(s.Record.block(CauseAgentClock, problem)), true
	}
	if s.Policy.InspectOnly && s.Record.hasInventory() {
		return s.nextToConclude(), true
	}
	return Step{}, false
}

// clockProblem reads the host's clock from its agent's certificate, which Ironic would refuse.
func (s Situation) clockProblem() string {
	heartbeat, now := s.Signs.Heartbeat, s.Clock.Now
	if heartbeat == nil || heartbeat.Certificate == nil {
		return ""
	}
	from, until := heartbeat.Certificate.NotBefore, heartbeat.Certificate.NotAfter
	if now.After(from) && now.Before(until) {
		return ""
	}
	return fmt.Sprintf("the host's clock is wrong, so Ironic can't call its agent back: the agent's certificate is "+
		"valid from %s to %s, and it is %s. Set the clock in the firmware or the BMC, or add additionalNTPServers",
		from.Format(time.RFC3339), until.Format(time.RFC3339), now.UTC().Format(time.RFC3339))
}

// nextOnceInspected leads to the install, through every check that guards the disks.
func (s Situation) nextOnceInspected() Step {
	node := s.Node
	if !s.Record.hasInventory() {
		return s.fail(OtherFailure, "Ironic has finished an inspection whose inventory the journal lacks")
	}
	if s.Record.Request != nil {
		return s.awaitProbe()
	}
	s.Record = s.judgeInventory()
	if s.Record.Blocked != "" {
		return note(s.Record)
	}
	if step, pending := s.nextToWipe(); pending {
		return step
	}
	switch {
	case !node.RootDevice.Equal(s.Record.Target.Pin):
		return s.do(PinDisk)
	case s.Site.Lacking != "":
		return s.waitFor(s.Site.Lacking)
	case node.PoweredOn && !s.ironicKnowsAgent():
		return s.awaitAgent()
	case node.State == Available:
		s.Record.Stage = Installing
		return s.do(Install)
	case !s.Policy.WipeAllDisks:
		return s.do(MakeAvailable)
	case s.Host.BMC.Address.BootPath == bmc.VirtualMedia && !s.Signs.MediaAttached:
		// Ironic ejected the ISO after inspection, and reboots for cleaning if it finds none.
		return s.do(AttachMedia)
	default:
		return s.do(Clean)
	}
}
