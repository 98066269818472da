package dhcp

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"testing"
)

func TestLeasesAreDistinctInRangeAndIndependentOfOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 400 {
		first := netip.MustParseAddr([]string{"192.0.2.250", "2001:db8::fff0"}[round%2])
		macs := make([]string, 1+random.IntN(30))
		for i := range macs {
			macs[i] = fmt.Sprintf("52:54:00:%02x:%02x:%02x", random.IntN(256), random.IntN(256), i)
		}
		last := add(first, len(macs)-1+random.IntN(3)*random.IntN(400))
		assigned, err := assign(macs, first, last)
		if err != nil {
			t.Fatal(err)
		}
		for _, mac := range macs {
			strays := slices.ContainsFunc(assigned[mac], func(a netip.Addr) bool {
				return a.Less(first) || last.Less(a) || assigned.owner(a) != mac
			})
			if strays || len(assigned[mac]) == 0 {
				t.Fatalf("%s to %s: %v", first, last, assigned)
			}
		}
		slices.Reverse(macs)
		if again, _ := assign(macs, first, last); !reflect.DeepEqual(again, assigned) {
			t.Fatalf("the order moved a lease: %v, then %v", assigned, again)
		}
	}
}

func TestARangeMayBeHugeButNotTooSmall(t *testing.T) {
	macs := []string{"52:54:00:00:00:01", "52:54:00:00:00:02"}
	first := netip.MustParseAddr("2001:db8::a")
	farEnd := netip.MustParseAddr("2001:db8::ffff:ffff:ffff:fffe")
	if assigned, err := assign(macs, first, farEnd); err != nil || len(assigned[macs[0]]) != ipv6Block {
		t.Errorf("got %v, %v", assigned, err)
	}
	for _, last := range []netip.Addr{first, first.Prev(), {}} {
		if _, err := assign(macs, first, last); err == nil {
			t.Errorf("two hosts fit into %s to %s", first, last)
		}
	}
}
