package provision

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/site"
)

// actionTimeout is above the time that a BMC gets for one call.
const actionTimeout = bmc.CallTimeout + time.Minute

// action is one that is under way.
type action struct {
	name    host.Action
	cancel  context.CancelFunc
	outcome chan host.Outcome
}

// job is all that an action works from. It holds copies, so that it shares nothing with its owner.
type job struct {
	host.Situation
	step    host.Step
	fleet   *Fleet
	roster  *roster
	session *session
	offer   site.Offer
}

// start takes the step's action on a goroutine of its own.
func (o *owner) start(ctx context.Context, step host.Step) {
	if step.Action != host.Look {
		o.log().Debug(string(step.Action))
	}
	j := job{
		Situation: o.situation, step: step, fleet: o.fleet, roster: o.roster, session: o.shared.session, offer: o.offer,
	}
	ctx, cancel := context.WithTimeout(ctx, actionTimeout)
	started := &action{name: step.Action, cancel: cancel, outcome: make(chan host.Outcome, 1)}
	o.action = started
	o.busySince.Store(new(time.Now()))
	o.fleet.owners.Go(func() {
		outcome := j.run(ctx)
		outcome.Action = step.Action
		// An action that the daemon's end has cut short says nothing about the host.
		if !errors.Is(ctx.Err(), context.Canceled) {
			started.outcome <- outcome
		}
	})
}

// abandonAction is as safe as a kill: the intent is in the journal, and the next step looks before it acts.
func (o *owner) abandonAction() {
	if o.action != nil {
		o.action.cancel()
		o.action, o.situation.NodeIsFresh = nil, false
		o.busySince.Store(nil)
	}
}

func (j job) run(ctx context.Context) host.Outcome {
	switch j.step.Action {
	case host.Look:
		return j.look(ctx)
	case host.Survey:
		return j.survey(ctx)
	case host.Compare:
		return j.compare(ctx)
	case host.Conclude:
		return host.Outcome{}
	case host.PassHeartbeat:
		err := j.session.Ironic.Heartbeat(ctx, j.Node.ID, j.Signs.Heartbeat)
		return host.Outcome{Heartbeat: j.Signs.Heartbeat, Failure: j.failureOfIronic(err)}
	case host.AskAgent:
		return j.askAgent(ctx)
	case host.PrepareDiskBoot:
		return host.Outcome{Failure: j.prepareDiskBoot(ctx)}
	case host.PutBack, host.PowerBackOn:
		return host.Outcome{Failure: failureOfBMC(j.putBack(ctx))}
	case host.BuildImages:
		if err := j.session.Site.BuildImages(ctx, j.offer); err != nil {
			message := fmt.Sprintf("%s: %s", host.BuildImages, err)
			return host.Outcome{Failure: &host.Failure{Kind: host.Permanent, Message: message}}
		}
		return host.Outcome{}
	default:
		return host.Outcome{Failure: j.failureOfIronic(j.askIronic(ctx))}
	}
}

func (j job) look(ctx context.Context) host.Outcome {
	news := j.session.watch.fresh(ctx)
	if news.err != nil {
		failure := j.failureOfIronic(news.err)
		if failure.Kind == host.NotReady || ctx.Err() != nil {
			failure.Message = "Ironic to answer"
		} else {
			failure.Message = fmt.Sprintf("Ironic to list its nodes (%s)", failure.Message)
		}
		return host.Outcome{Failure: failure}
	}
	var outcome host.Outcome
	if node, exists := news.nodes[j.Host.ID]; exists {
		node.Error = j.fleet.options.Redactor.Redact(node.Error)
		outcome.Node = &node
	}
	return outcome
}

func (j job) askAgent(ctx context.Context) host.Outcome {
	write, err := ironic.AskAgent(ctx, j.Signs.Heartbeat)
	outcome := host.Outcome{Heartbeat: j.Signs.Heartbeat, Write: write}
	if err != nil {
		j.fleet.options.Log.Named(j.Host.Name).Warn("can't ask the agent how far the install has come", zap.Error(err))
		outcome.Failure = &host.Failure{Message: err.Error()}
	}
	return outcome
}

// prepareDiskBoot goes to the BMC itself for secure boot where Ironic would refuse, as it takes the node to be busy.
func (j job) prepareDiskBoot(ctx context.Context) *host.Failure {
	var failure *host.Failure
	switch {
	case j.Host.BootMode != host.UEFISecureBoot:
	case j.Node.Abandoned:
		failure = failureOfBMC(j.roster.bmcs.TurnOnSecureBoot(ctx, j.Host.BMC))
	default:
		failure = j.failureOfIronic(j.session.Ironic.TurnOnSecureBoot(ctx, j.Node.ID))
	}
	if failure != nil {
		return failure
	}
	return j.failureOfIronic(j.session.Ironic.PrepareDiskBoot(ctx, j.Node.ID, j.Host))
}

func (j job) askIronic(ctx context.Context) error {
	client := j.session.Ironic
	if j.step.Action == host.Enroll {
		return client.Enroll(ctx, j.enrollment())
	}
	switch nodeID := j.Node.ID; j.step.Action {
	case host.Verify:
		return client.Verify(ctx, nodeID, j.Host)
	case host.Inspect:
		return client.Inspect(ctx, nodeID)
	case host.SendInventory:
		return client.SendInventory(ctx, j.Host, j.Record.Inventory)
	case host.PinDisk:
		return client.PinDisk(ctx, nodeID, j.Record.Target.Pin)
	case host.AttachMedia:
		return client.AttachISO(ctx, nodeID, j.offer.MediaURL)
	case host.MakeAvailable, host.Clean:
		return client.Provide(ctx, nodeID)
	case host.Install:
		return client.Install(ctx, nodeID, j.Host, j.roster.ignitions[j.Host.Role])
	case host.PowerOn:
		return client.PowerOn(ctx, nodeID)
	case host.PutInMaintenance:
		return client.PutInMaintenance(ctx, nodeID, j.step.Reason)
	case host.Remove:
		return client.Remove(ctx, nodeID)
	default:
		return fmt.Errorf("unknown action %q", j.step.Action)
	}
}

func (j job) enrollment() ironic.Enrollment {
	disk := j.Host.DiskHints()
	if target := j.Record.Target; target != nil && target.ChosenBy.Equal(disk) {
		disk = target.Pin
	}
	return ironic.Enrollment{
		Host:         j.Host,
		Survey:       j.BMC.Survey,
		Attempt:      j.Record.Attempt,
		Fingerprint:  j.Fingerprints.Settings,
		Disk:         disk,
		WipeAllDisks: j.Policy.WipeAllDisks && !j.Policy.InspectOnly,
		Boot:         j.session.bootOf(j.offer),
	}
}

func (s *session) bootOf(offer site.Offer) ironic.Boot {
	if s.Localize == nil {
		return offer.Boot
	}
	return s.Localize(offer.Boot)
}

// putBack leaves the server off. Powering it on again is a step of its own, so that a kill can't make us restart it
// twice.
func (j job) putBack(ctx context.Context) error {
	access, err := j.roster.accessTo(j.Record.Original)
	if err != nil {
		return &bmc.Error{Permanent: true, Message: err.Error()}
	}
	if j.step.Action == host.PowerBackOn {
		return j.roster.bmcs.PowerOn(ctx, access)
	}
	state := j.Record.Original.State
	state.PoweredOn = false
	return j.roster.bmcs.PutBack(ctx, access, state, IsOurImage)
}

// IsOurImage reports whether a URL in a virtual drive is that of a boot ISO which some run of metalstrap has served.
func IsOurImage(url string) bool {
	return strings.Contains(url, "/hosts/") && strings.Contains(url, "/agent.iso")
}

func (j job) failureOfIronic(err error) *host.Failure {
	if err == nil {
		return nil
	}
	return &host.Failure{Kind: ironic.ReadActionFailure(err), Message: j.fleet.options.Redactor.Redact(err.Error())}
}

func failureOfBMC(err error) *host.Failure {
	if err == nil {
		return nil
	}
	failure := &host.Failure{Message: err.Error()}
	if known, ok := errors.AsType[*bmc.Error](err); ok && known.Cause == bmc.Credentials {
		failure.Kind = host.RefusedLogin
	} else if ok && known.Permanent {
		failure.Kind = host.Permanent
	}
	return failure
}
