package bmc

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// powerTimeout is how long a server may take to follow a request to switch its power.
const powerTimeout = 90 * time.Second

// State is what booting our agent changes about a server. Its values are those of Boot, and empty where unknown.
// It is stored in the install journal, and can be compared with ==.
type State struct {
	PoweredOn    bool   `json:"poweredOn"`
	BootMode     string `json:"bootMode,omitempty"`
	BootOverride string `json:"bootOverride,omitempty"`
	BootTarget   string `json:"bootTarget,omitempty"`
	SecureBoot   string `json:"secureBoot,omitempty"`
}

// Found returns the state in which the survey found the server, for PutBack.
func (s Survey) Found() State {
	return State{
		PoweredOn:    s.PoweredOn,
		BootMode:     s.Boot.Mode,
		BootOverride: s.Boot.Override,
		BootTarget:   s.Boot.Target,
		SecureBoot:   s.Boot.SecureBoot,
	}
}

// PutBack restores a server that was booted into our agent. It powers it off, ejects the images that isOurs claims,
// sets the boot override, boot mode and secure boot as they were found, and powers it on if it was on.
//
// Each step looks before it writes, so a call that was cut short can be repeated. But no BMC can tell our agent from
// the server's own OS, so repeating a call that had finished restarts a server that was found on. A caller that must
// rule that out passes a state that is off, records the result, and then calls PowerOn.
func (c Client) PutBack(ctx context.Context, access Access, found State, isOurs func(imageURL string) bool) error {
	return c.withServer(ctx, access, func(ctx context.Context, s server) error {
		if err := switchPower(ctx, s, false); err != nil {
			return err
		}
		ejectErr := s.ejectMedia(ctx, isOurs)
		// Powered on with either step undone, the server could boot our agent again.
		if err := errors.Join(ejectErr, s.restoreBoot(ctx, found)); err != nil || !found.PoweredOn {
			return err
		}
		return switchPower(ctx, s, true)
	})
}

// PowerOff cuts the server's power unless it is off, and waits until it is.
func (c Client) PowerOff(ctx context.Context, access Access) error {
	return c.withServer(ctx, access, func(ctx context.Context, s server) error { return switchPower(ctx, s, false) })
}

// PowerOn starts the server unless it is on, and waits until it is.
func (c Client) PowerOn(ctx context.Context, access Access) error {
	return c.withServer(ctx, access, func(ctx context.Context, s server) error { return switchPower(ctx, s, true) })
}

// EjectMedia empties each virtual drive whose image isOurs claims. IPMI has none.
func (c Client) EjectMedia(ctx context.Context, access Access, isOurs func(imageURL string) bool) error {
	if access.Address.Family == IPMI {
		return nil
	}
	return c.withServer(ctx, access, func(ctx context.Context, s server) error { return s.ejectMedia(ctx, isOurs) })
}

// TurnOnSecureBoot needs Redfish, and takes effect at the server's next boot.
func (c Client) TurnOnSecureBoot(ctx context.Context, access Access) error {
	return c.withRedfish(ctx, access, func(ctx context.Context, r *redfish) error { return r.setSecureBoot(ctx, true) })
}

func switchPower(ctx context.Context, s server, on bool) error {
	if done, err := s.isPowered(ctx, on); done || err != nil {
		return err
	}
	if err := s.setPower(ctx, on); err != nil {
		// A BMC refuses to switch a server that has just got there by itself.
		if done, _ := s.isPowered(ctx, on); !done {
			return err
		}
	}
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 250*time.Millisecond, 2*time.Second
	_, err := backoff.Retry(ctx, func() (bool, error) {
		done, err := s.isPowered(ctx, on)
		if known, ok := errors.AsType[*Error](err); ok && known.Permanent {
			return false, backoff.Permanent(err)
		}
		if err == nil && !done {
			err = failed(PowerUnchanged, "the BMC accepted the request to switch the power, "+
				"but the server had not followed after %.0f s; look at the BMC's log", powerTimeout.Seconds())
		}
		return done, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(powerTimeout))
	return err
}
