package lab

import (
	"encoding/json"
	"fmt"
	"maps"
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
	spec.Disks[1].WWNExtension = "0x00000000000000aa"
	server, err := Start(spec)
	must.Succeed(t, err)
	t.Cleanup(server.Close)
	return &agent{live: &live{server: server, disks: server.nameDisks(), system: &system{}, container: &container{}}}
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
		{
			"all hints must match", "install_coreos",
			hinted(`{"model":"<in> ssd 960","serial":"s== LAB0000D2","rotational":"false"}`), "2:install",
		},
		{"udev's serial number", "install_coreos", hinted(`{"serial":"s== Lab_SSD_960_LAB0000D2"}`), "2:install"},
		{"a WWN without its extension", "install_coreos", hinted(`{"wwn":"s== 0x5000c50000000001"}`), "1:install"},
		{"none matches", "install_coreos", hinted(`{"name":"s== /dev/sd"}`), ""},
		{"RAID goes unless cleaning is off", "install_coreos", `{"automated_clean":null}`, "2:remove RAID 1:install"},
		{"cleaning wipes all but RAID members", "erase_devices_metadata", `{}`, "0:wipe 1:wipe"},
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

	const action = "/redfish/v1/Managers/1/VirtualMedia/CD/Actions/VirtualMedia.EjectMedia"
	eject := httptest.NewRequest(http.MethodPost, action, nil)
	eject.SetBasicAuth("admin", "password")
	bmc.ServeHTTP(httptest.NewRecorder(), eject)
	if err := runStep(t, a, "install_coreos", `{}`); err == nil || len(a.server.History().FinishedInstalls()) != 1 {
		t.Errorf("error %v, writes %+v", err, a.server.History().Writes)
	}
}

type cdCatcher struct{ redfish.Boot }

func (c *cdCatcher) PowerOn(boot redfish.Boot) error {
	c.Boot = boot
	return nil
}
func (*cdCatcher) PowerOff()       {}
func (*cdCatcher) PoweredOn() bool { return false }

func TestDiskNamesMoveBetweenBootsAndSerialsStay(t *testing.T) {
	server := idleAgent(t).server
	server.SetFaults(Faults{DiskNamesMove: true})
	for _, want := range []string{"/dev/sda", "/dev/sdb"} {
		server.update(func(h *History) { h.beginBoot(redfish.CD) })
		for _, disk := range server.nameDisks() {
			if (disk.Name == want) != (disk.Serial == "LAB0000D0") {
				t.Errorf("got %+v, want the first disk at %s", disk, want)
			}
		}
	}
}

func TestAnInstallOnAnActiveVolumeFails(t *testing.T) {
	noArrays := map[string]string{"/etc/mdadm.conf": "\nAUTO -all\n"}
	noLVM := []string{"coreos-populate-lvmdevices.service"}
	for name, c := range map[string]struct {
		disk      string
		system    system
		container container
		wantBusy  bool
	}{
		"LVM":                           {disk: "sda", wantBusy: true},
		"LVM left alone":                {disk: "sda", system: system{masked: noLVM}},
		"RAID that udev assembles":      {disk: "sdc", container: container{files: noArrays}, wantBusy: true},
		"RAID that the agent assembles": {disk: "sdc", system: system{files: noArrays}, wantBusy: true},
		"RAID left alone": {
			disk: "sdc", system: system{files: noArrays}, container: container{files: noArrays},
		},
	} {
		a := idleAgent(t)
		a.server.Spec.Disks[0].LVM = true
		a.disks, a.system, a.container = a.server.nameDisks(), &c.system, &c.container
		a.activateVolumes()
		node := `{"automated_clean":false,"instance_info":{"root_device":{"name":"/dev/` + c.disk + `"}}}`
		if err := runStep(t, a, "install_coreos", node); (err != nil) != c.wantBusy {
			t.Errorf("%s: got the error %v", name, err)
		}
	}
}

func TestABondPutsItsMACOnPortsThatKeepTheirPermanentOnes(t *testing.T) {
	const folder, assigned = "/etc/NetworkManager/system-connections/", "02:00:00:00:00:99"
	a := idleAgent(t)
	a.server.Spec.NICs[1].NoPermanentMAC = true
	a.system.files = map[string]string{
		folder + "bond0": "[connection]\ntype=bond\ninterface-name=bond0\n[ethernet]\ncloned-mac-address=" + assigned,
		folder + "eno1":  "[connection]\ntype=ethernet\ninterface-name=eno1\nmaster=bond0",
		folder + "eno2":  "[connection]\ntype=ethernet\ninterface-name=eno2\nmaster=bond0",
		folder + "vlan":  "[connection]\ntype=vlan\ninterface-name=bond0.7\n[vlan]\nparent=bond0",
	}
	want := map[string]string{"eno1": a.server.BootMAC(), "eno2": assigned, "bond0": assigned, "bond0.7": assigned}
	got := map[string]string{}
	for _, link := range a.agentLinks() {
		got[link.Name] = link.agentMAC()
		if link.mac != assigned {
			t.Errorf("%s uses %s, want the bond's MAC", link.Name, link.mac)
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("the agent reports %v, want %v", got, want)
	}
}
