package lab

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
)

// idleAgent runs on a server whose sda is large, sdb small, and sdc part of a RAID.
func idleAgent(t *testing.T) *agent {
	spec := NewSpec("m0", 0)
	spec.Disks = []Disk{NewDisk(0, 0, 960*GiB), NewDisk(0, 1, 480*GiB), NewDisk(0, 2, 960*GiB)}
	spec.Disks[2].RAIDMember = true
	server, err := Start(spec)
	must.Succeed(t, err)
	t.Cleanup(server.Close)
	return &agent{live: &live{server: server, disks: spec.Disks, container: &container{}}}
}

func runStep(t *testing.T, a *agent, step, node string) error {
	var p parameters
	must.Succeed(t, json.Unmarshal(fmt.Appendf(nil, `{"step":{"step":%q},"node":%s}`, step, node), &p))
	_, err := a.execute("deploy")(t.Context(), p)
	return err
}

func TestStepsWriteWhatTheRealAgentWould(t *testing.T) {
	hinted := func(hints string) string {
		return `{"automated_clean":false,"instance_info":{"root_device":` + hints + `}}`
	}
	for _, c := range []struct{ name, step, node, want string }{
		{"no hints: the smallest disk", "install_coreos", hinted(`{}`), "1:install"},
		{"several match: the first", "install_coreos", hinted(`{"size":">= 500"}`), "0:install"},
		{"all hints must match", "install_coreos", hinted(`{"model":"<in> ssd 960","serial":"s== LAB0000D2","rotational":"false"}`), "2:install"},
		{"none matches", "install_coreos", hinted(`{"name":"s== /dev/sd"}`), ""},
		{"RAID goes unless cleaning is off", "install_coreos", `{"automated_clean":null}`, "2:remove RAID 1:install"},
		{"cleaning wipes every disk", "erase_devices_metadata", `{}`, "0:wipe 1:wipe 2:wipe"},
	} {
		a := idleAgent(t)
		err := runStep(t, a, c.step, c.node)
		var writes []string
		for _, write := range a.server.History().Writes {
			writes = append(writes, fmt.Sprint(write.Disk, ":", write.Kind))
		}
		if got := strings.Join(writes, " "); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s: wrote %q, want %q; error %v", c.name, got, c.want, err)
		}
	}
}

func TestAnInstallFromAnEjectedCDFails(t *testing.T) {
	a := idleAgent(t)
	drive := &cdCatcher{}
	bmc := redfish.New(drive, redfish.Options{Inserted: "http://127.0.0.1/live.iso"})
	must.Succeed(t, bmc.PowerOn())
	a.firmware, a.rootOnCD = drive.Boot, true
	must.Succeed(t, runStep(t, a, "install_coreos", `{}`))

	eject := httptest.NewRequest(http.MethodPost, "/redfish/v1/Managers/1/VirtualMedia/CD/Actions/VirtualMedia.EjectMedia", nil)
	eject.SetBasicAuth("admin", "password")
	bmc.ServeHTTP(httptest.NewRecorder(), eject)
	if err := runStep(t, a, "install_coreos", `{}`); err == nil || len(a.server.History().FinishedInstalls()) != 1 {
		t.Errorf("error %v, writes %+v", err, a.server.History().Writes)
	}
}

type cdCatcher struct{ redfish.Boot }

func (c *cdCatcher) PowerOn(boot redfish.Boot) error { c.Boot = boot; return nil }
func (*cdCatcher) PowerOff()                         {}
func (*cdCatcher) PoweredOn() bool                   { return false }

func TestDiskNamesMoveBetweenBootsAndSerialsStay(t *testing.T) {
	server := idleAgent(t).server
	server.SetFaults(Faults{DiskNamesMove: true})
	for _, want := range []string{"/dev/sda", "/dev/sdb"} {
		server.update(func(h *History) { h.beginBoot(redfish.CD) })
		if disk := server.nameDisks()[0]; disk.Name != want || disk.Serial != "LAB0000D0" {
			t.Errorf("the first disk is %+v, want %s", disk, want)
		}
	}
}
