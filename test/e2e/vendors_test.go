package e2e

import (
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestARackOfManyVendorsIsInstalled(t *testing.T) {
	t.Parallel()
	// The three Supermicros list one and the same MAC for their USB links.
	bmcs := []redfish.Options{
		{Vendor: redfish.Supermicro}, {Vendor: redfish.Supermicro}, {Vendor: redfish.Supermicro},
		{Vendor: redfish.Dell},
		{Vendor: redfish.HPE, RAID: true},
		{Vendor: redfish.Lenovo},
		{Vendor: redfish.NVIDIA, CPU: "Intel Xeon"},
		{Vendor: redfish.AMI, BootModes: []string{"Legacy", "UEFI"}},
	}
	hosts := rig.Hosts(len(bmcs), 0)
	for i, h := range hosts {
		bmcs[i].Password = h.Spec.BMC.Password
		h.Spec.BMC = bmcs[i]
	}
	r := rig.ForTest(t, rig.Options{Hosts: hosts})
	if code := r.ServeToEnd("--bmc-timeout", "1m"); code != 0 {
		t.Fatalf("exit code %d", code)
	}

	r.ExpectInstalled()
	for _, h := range hosts {
		if open, image := h.BMC.Logins().OpenSessions, h.BMC.Inserted(); open > 0 || image != "" {
			t.Errorf("%s (%s) has %d open sessions, and %q in its drive", h.Name, h.Spec.BMC.Vendor, open, image)
		}
	}
}
