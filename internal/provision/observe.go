package provision

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/ironic"
)

// observe gathers the host's situation. Its error is a phrase that says what is awaited.
func (r *runner) observe(ctx context.Context) (host.Situation, Offer, error) {
	s := host.Situation{Policy: r.fleet.Policy, Host: r.host, Record: r.entry.Record}
	offer, err := r.offer()
	if err != nil {
		s.Objection = err.Error()
	}
	s.Hold, s.Fingerprint = offer.Hold, r.fingerprint(offer)

	// The BMC is checked while Ironic is still starting.
	news := &poll{}
	if s.Record.Begun() || s.Record.CheckedWith == s.Fingerprint {
		news = r.watch.fresh(ctx)
	}
	if node, exists := news.nodes[r.host.BootMAC]; exists {
		node.Error = r.fleet.Redactor.Redact(node.Error)
		s.Node = &node
	}

	r.fleet.mu.Lock()
	defer r.fleet.mu.Unlock()
	s.Now = time.Now()
	if news.err != nil || s.Hold != "" {
		// The host is not to blame for this silence.
		r.signs.LastProgress, r.signs.StateSince = s.Now, s.Now
	}
	if errors.Is(news.err, ironic.ErrTryAgain) || ctx.Err() != nil {
		return s, offer, errors.New("Ironic to answer")
	} else if news.err != nil {
		return s, offer, fmt.Errorf("Ironic to list its nodes (%s)", r.fleet.Redactor.Redact(news.err.Error()))
	}
	r.noteNode(s.Node, s.Now)
	s.Signs = r.signs
	s.Signs.AgentBeats = r.beat != nil && time.Since(r.beat.Received) < time.Minute
	s.Signs.DroppedBeat = r.beatWasDropped(news.began)
	s.Signs.ISOServer, s.Signs.MediaURL, s.Signs.IronicURL = offer.ISOServer, offer.MediaURL, offer.IronicURL
	s.Signs.TLSFailure, s.Signs.StrangeMACs = offer.TLSFailure, offer.StrangeMACs
	if s.Objection == "" && !s.Record.Begun() {
		s.Objection = r.findObjection(s)
	}
	s.BootNICInBond = s.Record.Inventory != nil && r.behindBond(s.Record.Inventory.NICs)
	return s, offer, nil
}

func (r *runner) offer() (Offer, error) {
	if r.entry.Begun() && r.entry.Stage != host.Installing {
		r.site.Withdraw(r.host.BootMAC)
		return Offer{}, nil
	}
	return r.site.Offer(r.host)
}

// fingerprint covers all that the node and the boot image are made from. The disk hints are applied later.
func (r *runner) fingerprint(offer Offer) string {
	h := r.host
	return r.fleet.Key.Derive(h.Name, h.BMC.Address.Text, h.BMC.Username, h.BMC.Password.Reveal(),
		string(h.BootMode), h.Architecture, string(h.NetworkConfig), offer.IronicURL,
		fmt.Sprint(h.BMC.DisableCertificateVerification, r.fleet.Policy.WipeAllDisks, offer.Boot))
}

// noteNode counts a change in the node as progress, and forgets what was seen of a node that is gone.
func (r *runner) noteNode(node *host.Node, now time.Time) {
	previous := r.node
	r.node = node
	switch {
	case node == nil && previous != nil && !r.entry.Begun():
		r.signs, r.beat = host.Signs{}, nil
	case node == nil:
	case previous == nil || previous.State != node.State || r.signs.StateSince.IsZero():
		r.signs.LastProgress, r.signs.StateSince = now, now
	case !previous.LastBeat.Equal(node.LastBeat) && node.Inspected:
		// An agent whose inventory was lost beats too, but never sends it again.
		r.signs.LastProgress = now
	}
}

// beatWasDropped gives Ironic, which takes a heartbeat up after its reply, a moment to do so.
func (r *runner) beatWasDropped(polled time.Time) bool {
	return r.beat != nil && r.node != nil && r.beat.NodeID == r.node.ID && !r.beat.Refused &&
		r.node.LastBeat.Before(r.beat.Received) && polled.Sub(r.beat.Answered) > quickLook && time.Since(r.beat.Received) < time.Minute
}

func (r *runner) beatIsRecent() (recent bool) {
	r.share(func() { recent = r.beat != nil && time.Since(r.beat.Answered) < 4*quickLook })
	return recent
}
