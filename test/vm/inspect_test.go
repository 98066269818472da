//go:build vm

package vm

import (
	"context"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestInspectLeavesEveryByteOfUsedDisksAsItWas(t *testing.T) {
	withImage(t, func(t *testing.T, iso string) {
		site := plainEthernet(t)
		site.host = rig.Object{"bootMode": "legacy", "rootDeviceHints": rig.Object{"wwn": hintedWWN}}
		site.partitions = usedDisks()
		s, r := rack(t, iso, site)

		ctx, cancel := context.WithTimeout(t.Context(), installTimeout)
		defer cancel()
		result, err := r.Rig.Run(ctx, "inspect")
		must.Succeed(t, err)
		t.Log(result.Stdout)

		// The test's own address is the API VIP, so that is taken. Nothing has the ingress VIP.
		result.Expect(t, 1, "old-boot-label", "--wipe m0:DISK0", "holds LVM, software RAID", "the VIP 192.0.2.5")
		if strings.Contains(result.Stdout, "the VIP 192.0.2.6") {
			t.Error("the ingress VIP is said to be taken")
		}
		s.expectChanged(noDisk)
		if boots := s.machine.Boots(); len(boots) != 1 || s.machine.PoweredOn() {
			t.Errorf("booted %d times, and power is %t; want once, and off", len(boots), s.machine.PoweredOn())
		}
	})
}
