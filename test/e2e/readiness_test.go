package e2e

import (
	"encoding/json"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// expectCauses wants exactly these causes among a host's block and findings.
func expectCauses(t *testing.T, h rig.HostStatus, want ...string) {
	t.Helper()
	var status struct {
		Cause    string
		Findings []struct{ Cause string }
	}
	must.Succeed(t, json.Unmarshal([]byte(h.JSON), &status))
	var got []string
	if h.Phase == "blocked" {
		got = append(got, status.Cause)
	}
	for _, finding := range status.Findings {
		if finding.Cause != "" && !slices.Contains(got, finding.Cause) {
			got = append(got, finding.Cause)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s has the causes %q, want %q: %s", h.Name, got, want, h.Error)
	}
}

// expectWipedAndInstalled wants one boot, in which this disk alone was wiped before the hinted one was installed.
func expectWipedAndInstalled(t *testing.T, h *rig.Host, wiped int) {
	t.Helper()
	h.AwaitBoot()
	history := h.History()
	writes := history.Writes
	if len(writes) != 2 || writes[0].Kind != lab.Wipe || writes[0].Disk != wiped {
		t.Errorf("%s had the writes %+v, want a wipe of disk %d and an install", h.Name, writes, wiped)
	}
	if history.State != lab.Installed || history.BootDisk != rig.HintedDisk {
		t.Errorf("%s is %s, from disk %d", h.Name, history.State, history.BootDisk)
	}
	expectAgentBoots(t, h, 1)
}

const staticAddress = "127.200.0.20"

func giveStaticAddress(h *rig.Host) {
	h.Extra = rig.Object{"networkConfig": rig.Object{"interfaces": []rig.Object{{
		"name": "eno1", "type": "ethernet", "state": "up",
		"ipv4": rig.Object{"enabled": true, "address": []rig.Object{{"ip": staticAddress, "prefix-length": 8}}},
	}}}}
}

func TestWhatWouldFailAfterTheWriteBlocksBeforeIt(t *testing.T) {
	t.Parallel()
	hosts, h := masters("old-boot", "arm", "address-taken", "warned", "no-report", "lun", "told-ahead", "busy-disk")
	third := lab.NewDisk(0, 2, 960*lab.GiB)
	third.Ceph = true
	h["old-boot"].Spec.Disks = append(h["old-boot"].Spec.Disks, third)
	for _, name := range []string{"old-boot", "told-ahead", "busy-disk"} {
		h[name].Spec.Disks[0].OldCoreOS = true
	}
	h["arm"].Spec.Architecture = "aarch64"
	giveStaticAddress(h["address-taken"])
	h["warned"].Spec.Disks[rig.HintedDisk].LVM = true
	h["warned"].Spec.Disks[rig.HintedDisk].RAIDMember = true
	h["warned"].Spec.Disks[0].RAIDMember = true
	lun := &h["lun"].Spec.Disks[rig.HintedDisk]
	lun.OldCoreOS, lun.SecondPath = true, "/dev/sdc"
	h["lun"].Hints = rig.Object{"wwn": lun.WWN}
	r := rig.ForTest(t, rig.Options{Hosts: hosts})
	h["address-taken"].SetFaults(lab.Faults{OtherMachineAt: staticAddress})
	h["warned"].SetFaults(lab.Faults{NoDNS: true, LosesFullSizePackets: true, ClockOffset: -3 * time.Hour})
	h["no-report"].SetFaults(lab.Faults{NoProbeReport: true})
	h["busy-disk"].SetFaults(lab.Faults{RefusesWipe: true})

	r.Serve("--wipe", "told-ahead:"+h["told-ahead"].Spec.Disks[0].WWN, "--wipe", "busy-disk:/dev/sda")
	status := awaitSettled(r)
	for name, causes := range map[string][]string{
		"old-boot":      {"old-boot-label"},
		"arm":           {"wrong-cpu-architecture"},
		"address-taken": {"address-in-use"},
		"busy-disk":     {"wipe-failed"},
	} {
		expectCauses(t, status.Host(name), causes...)
		expectNoDiskWrite(t, h[name])
	}
	expectCauses(t, status.Host("warned"),
		"install-disk-in-use", "host-cannot-resolve", "host-clock-skew", "full-size-packet-lost")
	expectCauses(t, status.Host("no-report"), "no-probe-report")
	expectCauses(t, status.Host("lun"), "install-disk-in-use")
	expectCauses(t, status.Host("told-ahead"))
	r.ExpectInstalled("warned", "no-report", "lun")
	expectWipedAndInstalled(t, h["told-ahead"], 0)

	offer := regexp.MustCompile("`metalstrap (retry .*)`").FindStringSubmatch(status.Host("old-boot").Error)
	if offer == nil {
		t.Fatalf("no command is offered in %q", status.Host("old-boot").Error)
	}
	expectCommand(t, r, 0, offer[1])
	h["address-taken"].SetFaults(lab.Faults{})
	expectCommand(t, r, 0, "retry address-taken")
	r.AwaitHost("old-boot", "deployed")
	r.AwaitHost("address-taken", "deployed")
	expectWipedAndInstalled(t, h["old-boot"], 0)
	r.ExpectInstalled("address-taken")
	for _, name := range []string{"address-taken", "warned", "no-report", "lun"} {
		expectAgentBoots(t, h[name], 1)
	}
}

func TestStrictMakesAWarningBlockUnlessItsCheckIsSkipped(t *testing.T) {
	t.Parallel()
	hosts, h := masters("ready", "skipped", "no-route", "no-report")
	r := rig.ForTest(t, rig.Options{Hosts: hosts})
	h["skipped"].SetFaults(lab.Faults{NoDNS: true})
	h["no-route"].SetFaults(lab.Faults{NoDefaultRoute: true})
	h["no-report"].SetFaults(lab.Faults{NoProbeReport: true})
	expectRefusal(t, r, 2, "boot-label", "--skip-check=boot-label")

	r.Serve("--strict", "--skip-check=host-dns")
	status := awaitSettled(r)
	r.ExpectInstalled("ready", "skipped")
	expectBlocked(t, status.Host("no-route"), "no default route")
	expectBlocked(t, status.Host("no-report"), "sent no report", "boot-label")
	expectNoDiskWrite(t, h["no-route"])
	expectNoDiskWrite(t, h["no-report"])
}
