package provision

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/metalstrap/metalstrap/internal/host"
)

func queuedOwner(fleet *Fleet, role host.Role) *owner {
	o := newOwner(fleet, "")
	o.situation.Host.Role = role
	return o
}

func TestIronicIsGivenTheControlPlaneFirstAndThenWhoeverIsFurthestAlong(t *testing.T) {
	fleet := &Fleet{requests: newQueue(1, time.Hour)}
	holder := queuedOwner(fleet, host.Worker)
	if !holder.mayTake(host.Enroll) {
		t.Fatal("an empty queue admits nobody")
	}
	var waiting []*owner
	actions := []host.Action{host.Inspect, host.Install, host.Enroll, host.Inspect, host.PinDisk}
	for i, role := range []host.Role{host.Worker, host.Worker, host.Master, host.Worker, host.Worker} {
		waiting = append(waiting, queuedOwner(fleet, role))
		if waiting[i].mayTake(actions[i]) {
			t.Fatalf("%s took a place that isn't free", actions[i])
		}
	}
	if !waiting[4].mayTake(host.PutInMaintenance) {
		t.Error("stopping a host has to wait")
	}
	var order []int
	for fleet.requests.hasBacklog() {
		holder.leaveQueue()
		for i, o := range waiting {
			if len(o.wake) > 0 && o.mayTake(actions[i]) {
				<-o.wake
				holder, order = o, append(order, i)
			}
		}
	}
	if got := fmt.Sprint(order); got != "[2 1 0 3]" {
		t.Errorf("they were admitted in the order %s", got)
	}
}

func TestARequestThatWaitsForItsBMCHoldsNobodyUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fleet := &Fleet{requests: newQueue(1, longestRequest)}
		slow, next, last := queuedOwner(fleet, host.Worker), queuedOwner(fleet, host.Worker), queuedOwner(fleet, host.Worker)
		for _, o := range []*owner{slow, next, last} {
			o.mayTake(host.Install)
		}
		began := time.Now()
		<-next.wake
		slow.leaveQueue()
		if time.Since(began) != longestRequest || !next.mayTake(host.Install) || last.mayTake(host.Install) {
			t.Errorf("after %s, the last is queued: %t", time.Since(began), last.isQueued)
		}
	})
}

func TestAHeartbeatKeepsItsPlaceUntilIronicHasTakenItUp(t *testing.T) {
	fleet := &Fleet{heartbeats: newQueue(1, time.Hour)}
	first, second := queuedOwner(fleet, host.Worker), queuedOwner(fleet, host.Worker)
	first.situation.Node = &host.Node{}
	first.mayTake(host.PassHeartbeat)
	first.takeOutcome(host.Outcome{Action: host.PassHeartbeat, Heartbeat: &host.Heartbeat{}})
	first.mayTake(host.Look)
	first.takeOutcome(host.Outcome{Action: host.Look, Node: &host.Node{}})
	if second.mayTake(host.PassHeartbeat) {
		t.Error("Ironic's answer freed the place")
	}
	first.takeOutcome(host.Outcome{Action: host.Look, Node: &host.Node{LastHeartbeat: time.Now()}})
	if !second.mayTake(host.PassHeartbeat) {
		t.Error("the place was not freed")
	}
}

func TestAHostsClockPausesWhileItIsQueued(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := queuedOwner(&Fleet{requests: newQueue(0, time.Hour)}, host.Worker)
		o.tick()
		for _, action := range []host.Action{host.Inspect, host.Wait} {
			o.mayTake(action)
			time.Sleep(time.Second)
			o.tick()
		}
		if observed := o.situation.Clock.Observed; observed != time.Second {
			t.Errorf("%s were counted", observed)
		}
	})
}
