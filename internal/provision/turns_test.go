package provision

import "testing"

func TestOnlySoManyBootAtOnceAndTheControlPlaneGoesFirst(t *testing.T) {
	controlPlaneIsBusy := true
	turns := newTurns(2, func() bool { return controlPlaneIsBusy })
	master, first, second := newOwner(nil, "m0"), newOwner(nil, "w0"), newOwner(nil, "w1")
	if turns.update(first, true, false) || !turns.update(master, true, true) {
		t.Fatal("a worker went before the control plane")
	}
	controlPlaneIsBusy = false
	if !turns.update(first, true, false) || turns.update(second, true, false) {
		t.Fatal("the limit of two was not kept")
	}
	turns.update(master, false, true)
	if len(second.wake) != 1 || !turns.update(second, true, false) {
		t.Error("the waiting worker didn't get the free turn")
	}
}
