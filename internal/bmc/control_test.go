package bmc

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/must"
	lab "github.com/metalstrap/metalstrap/test/lab/redfish"
)

const ourImage = "http://127.0.0.1:1/ours.iso"

func isOurs(image string) bool { return image == ourImage }

// bootAgent leaves a server as Ironic does: on, in UEFI with secure boot, and set to boot the CD.
func (f *fixture) bootAgent(t *testing.T) {
	t.Helper()
	must.Succeed(t, f.bmc.PowerOn())
	settings := ""
	if f.bmc.Options().Vendor == lab.NVIDIA {
		settings = "/Settings"
	}
	for path, body := range map[string]string{
		settings: `{"Boot": {"BootSourceOverrideTarget": "Cd", "BootSourceOverrideEnabled": "Once",
			"BootSourceOverrideMode": "UEFI"}}`,
		"/SecureBoot": `{"SecureBootEnable": true}`,
	} {
		change := httptest.NewRequest(http.MethodPatch, f.bmc.SystemPath()+path, strings.NewReader(body))
		change.SetBasicAuth("admin", password)
		change.Header.Set("If-Match", "*")
		answer := httptest.NewRecorder()
		f.bmc.ServeHTTP(answer, change)
		expectEqual(t, "the status", answer.Code, http.StatusNoContent)
	}
}

func TestPutBackRestoresEveryVendorsServer(t *testing.T) {
	for _, vendor := range vendors() {
		for _, wasOn := range []bool{false, true} {
			t.Run(fmt.Sprint(vendor, " on=", wasOn), func(t *testing.T) {
				f := newFixture(t, lab.Options{Vendor: vendor, BootModes: []string{"Legacy", "UEFI"}, Inserted: ourImage})
				f.machine.on.Store(wasOn)
				found := f.survey(t).Found()
				f.bootAgent(t)
				f.machine.starts.Store(0)

				must.Succeed(t, f.PutBack(t.Context(), f.access, found, isOurs))
				expectEqual(t, "the state", f.survey(t).Found(), found)
				expectEqual(t, "the CD", f.bmc.Inserted(), "")
				expectEqual(t, "it was restarted into its own OS", f.machine.starts.Load() == 1, wasOn)
			})
		}
	}
}

func TestPutBackRestoresTheOwnersOverrideAndLeavesTheirImage(t *testing.T) {
	const theirs = "http://127.0.0.1:1/theirs.iso"
	f := newFixture(t, lab.Options{Vendor: lab.AMI, Inserted: theirs})
	f.bmc.SetBootDevice(lab.PXE, true)
	found := f.survey(t).Found()
	f.bootAgent(t)
	must.Succeed(t, f.PutBack(t.Context(), f.access, found, isOurs))
	expectEqual(t, "the state", f.survey(t).Found(), found)
	expectEqual(t, "the CD", f.bmc.Inserted(), theirs)

	writes := f.bmc.Writes()
	must.Succeed(t, f.PutBack(t.Context(), f.access, found, isOurs))
	must.Succeed(t, f.PowerOff(t.Context(), f.access))
	must.Succeed(t, f.EjectMedia(t.Context(), f.access, isOurs))
	expectEqual(t, "the writes after a repeat", f.bmc.Writes(), writes)
}

func TestPutBackResumesAfterEachOfItsWrites(t *testing.T) {
	const writes = 5 // Off, eject, secure boot, override, on.
	for cutAfter := range int32(writes) {
		ctx, interrupt := context.WithCancel(t.Context())
		var left atomic.Int32
		f := newFixture(t, lab.Options{Inserted: ourImage, Middleware: func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				next.ServeHTTP(w, r)
				if lab.IsWrite(r) && left.Add(-1) == 0 {
					interrupt()
				}
			})
		}})
		f.machine.on.Store(true)
		found := f.survey(t).Found()
		f.bootAgent(t)
		left.Store(cutAfter + 1)

		expectError(t, f.PutBack(ctx, f.access, found, isOurs), NoAnswer, "interrupted")
		must.Succeed(t, f.PutBack(t.Context(), f.access, found, isOurs))
		expectEqual(t, "the state", f.survey(t).Found(), found)
		expectEqual(t, "the CD", f.bmc.Inserted(), "")
	}
}

func TestAServerThatKeepsOurImageIsNotStarted(t *testing.T) {
	options := answering("EjectMedia", with(http.StatusInternalServerError, `{"error": {"message": "It is stuck."}}`))
	options.Inserted = ourImage
	f := newFixture(t, options)
	f.bootAgent(t)
	expectError(t, f.PutBack(t.Context(), f.access, State{PoweredOn: true}, isOurs), BadAnswer, "It is stuck.")
	if f.machine.PoweredOn() || f.bmc.BootDevice() != lab.NoOverride {
		t.Errorf("on: %t, boots from %s", f.machine.PoweredOn(), f.bmc.BootDevice())
	}
}
