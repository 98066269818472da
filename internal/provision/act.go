package provision

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/ironic"
)

const (
	actionTimeout = 4 * time.Minute
	// mostQuickTries is how often in a row Ironic may turn a request away before that counts as trouble.
	mostQuickTries = 50
)

// lastingError is a failed action that would only fail again.
type lastingError struct{ error }

// actAndRecord takes the step, stores what came of it, and returns how long to pause.
func (r *runner) actAndRecord(ctx context.Context, s host.Situation, step host.Step, offer Offer) time.Duration {
	r.log().Debug(string(step.Action))
	if step.Action == host.Check {
		r.report("the BMC to answer", "")
	}
	bounded, cancel := context.WithTimeout(ctx, actionTimeout)
	defer cancel()
	err := r.act(bounded, &s, step, offer)
	if r.turnedAway++; !errors.Is(err, ironic.ErrTryAgain) {
		r.turnedAway = 0
	}
	switch {
	case err == nil:
	case ctx.Err() != nil, r.turnedAway > 0 && r.turnedAway < mostQuickTries:
		r.log().Debug("looking again", zap.String("cause", r.describe(step.Action, err)))
		return 2 * quickLook
	case needsAPerson(err, step.Action, s.Record):
		s.Record = s.Record.Block(r.describe(step.Action, err))
	default:
		s.Record = s.Record.Delay(r.describe(step.Action, err), time.Now(), s.Policy.BMCTimeout)
	}
	if !r.storeOrReport(s) {
		return slowLook
	}
	return 0
}

// needsAPerson reports whether the action would only fail again. Ironic's refusal is not final
// for a host that is being installed, nor for a node that is only in the way.
func needsAPerson(err error, action host.Action, record host.Record) bool {
	_, lasting := errors.AsType[lastingError](err)
	clearsNode := action == host.Freeze || action == host.Remove
	return lasting || ironic.IsRefusedLogin(err) || errors.Is(err, ironic.ErrRefused) && !record.Begun() && !clearsNode
}

func (r *runner) describe(action host.Action, err error) string {
	if action == host.Check {
		return err.Error()
	}
	return fmt.Sprintf("%s: %s", action, r.fleet.Redactor.Redact(err.Error()))
}

// act takes one action, and puts what it learns into the situation's record.
func (r *runner) act(ctx context.Context, s *host.Situation, step host.Step, offer Offer) error {
	switch step.Action {
	case host.Check:
		return r.check(ctx, s)
	case host.Enroll:
		return r.enroll(ctx, *s, offer)
	case host.Verify:
		return r.ironic.Verify(ctx, s.Node.ID, s.Host.BootMAC)
	case host.Inspect:
		r.share(func() { r.node = &host.Node{ID: s.Node.ID, State: host.Inspecting} })
		return r.ironic.Inspect(ctx, s.Node.ID)
	case host.ReadInventory:
		return r.readInventory(ctx, s)
	case host.PinDisk:
		return r.ironic.PinDisk(ctx, s.Node.ID, s.Record.Target.Pin)
	case host.AttachMedia:
		return r.attachMedia(ctx, s.Node.ID, offer)
	case host.MakeAvailable, host.Clean:
		return r.ironic.Provide(ctx, s.Node.ID)
	case host.Install:
		return r.ironic.Install(ctx, s.Node.ID, s.Host, r.site.Ignition(s.Host.Role))
	case host.RepeatBeat:
		return r.repeatBeat(ctx)
	case host.PrepareDiskBoot:
		return r.remember(&r.signs.DiskBootPrepared, r.ironic.PrepareDiskBoot(ctx, s.Node.ID, s.Host))
	case host.PowerOn:
		return r.remember(&r.signs.PoweredOnByHand, r.ironic.PowerOn(ctx, s.Node.ID))
	case host.Freeze:
		return r.ironic.Freeze(ctx, s.Node.ID, step.Reason)
	case host.Remove:
		return r.ironic.Remove(ctx, s.Node.ID)
	default:
		return fmt.Errorf("unknown action %q", step.Action)
	}
}

func (r *runner) remember(done *bool, err error) error {
	r.share(func() { *done = err == nil })
	return err
}

// attachMedia only saves a boot, so a refusal is no reason to stop.
func (r *runner) attachMedia(ctx context.Context, nodeID string, offer Offer) error {
	err := r.ironic.AttachISO(ctx, nodeID, offer.MediaURL)
	if errors.Is(err, ironic.ErrRefused) {
		r.log().Warn("the wipe will need a second boot: " + r.describe(host.AttachMedia, err))
		err = nil
	}
	return r.remember(&r.signs.MediaAttached, err)
}

func (r *runner) check(ctx context.Context, s *host.Situation) error {
	verdict := r.site.Check(ctx, s.Host)
	if verdict.Problem == "" {
		verdict.Problem, verdict.Lasting = r.claimSystem(verdict.SystemID), true
	}
	switch {
	case verdict.Problem == "":
		s.Record = s.Record.Recovered()
		s.Record.CheckedWith, s.Record.IPMICipherSuite, s.Record.SystemID = s.Fingerprint, verdict.IPMICipherSuite, verdict.SystemID
		return nil
	case verdict.RefusedLogin:
		s.Record.RefusedWith = s.Fingerprint
		return lastingError{errors.New(verdict.Problem)}
	case verdict.Lasting:
		return lastingError{errors.New(verdict.Problem)}
	default:
		return errors.New(verdict.Problem)
	}
}

func (r *runner) enroll(ctx context.Context, s host.Situation, offer Offer) error {
	r.share(func() { r.signs = host.Signs{} })
	disk := s.Host.DiskHints()
	if target := s.Record.Target; target != nil && target.ChosenBy.Equal(disk) {
		disk = target.Pin
	}
	return r.ironic.Enroll(ctx, ironic.Enrollment{
		Host: s.Host, Attempt: s.Record.Attempt, Fingerprint: s.Fingerprint, Disk: disk,
		WipeAllDisks: s.Policy.WipeAllDisks, IPMICipherSuite: s.Record.IPMICipherSuite, Boot: offer.Boot,
	})
}

func (r *runner) readInventory(ctx context.Context, s *host.Situation) error {
	inventory, err := r.ironic.Inventory(ctx, s.Node.ID)
	if err == nil {
		s.Record = s.Record.Recovered()
		s.Record.Inventory, s.Record.InventoryOf = inventory, s.Node.ID
	}
	return err
}

// repeatBeat repeats each heartbeat once at most. Should that fail too, the agent sends the next.
func (r *runner) repeatBeat(ctx context.Context) error {
	var beat *ironic.Heartbeat
	r.share(func() { beat, r.beat = r.beat, nil })
	if beat != nil && r.ironic.Repeat(ctx, beat) == nil {
		time.Sleep(quickLook)
	}
	return nil
}
