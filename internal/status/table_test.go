package status

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func sample() Status {
	now := time.Date(2027, 1, 1, 10, 0, 0, 0, time.Local)
	reached := func(milestone host.Milestone) host.Timeline { return host.Timeline{{Milestone: milestone, At: now}} }
	installed := Host{
		Name: "m0", Role: host.Master, Phase: host.PhaseDeployed, Since: now.Add(-61 * time.Minute),
		WaitingFor: "the other hosts", Timeline: reached(host.Rebooted), Attempt: 2, Attempts: 3, LastFailure: "over",
		Findings: []finding.Finding{{Severity: finding.Warning, Message: "its clock is 9 min behind"}},
	}
	stuck := Host{
		Name: "m1.rack-12.row-c.dc.example.com", Role: host.Master, Phase: host.PhaseInspecting,
		Since: now.Add(-365 * time.Second), WaitingFor: "the BMC to read the boot ISO", Timeline: reached(host.PoweredOn),
		Attempt: 2, Attempts: 3, NextTry: now.Add(24 * time.Minute), BootProgress: "memory initialization",
		LastFailure: "the agent fell silent", Cause: host.CauseISONotRead,
		Survey: &bmc.Survey{
			System: bmc.System{Manufacturer: "Lab", Model: "1U", SerialNumber: "S1"}, Health: "OK", NICs: []bmc.NIC{{}},
		},
		Diagnosis: "m1 was powered on 6 min ago, but its BMC has never asked for the ISO.  " +
			"Check that the BMC's network can reach http://192.0.2.5:6180.",
	}
	blocked := Host{
		Name: "a0", Role: host.Arbiter, Phase: host.PhaseBlocked, Since: now.Add(time.Second),
		Error: "two disks:\n  NAME      SIZE\n  /dev/sda  480 GiB", Cause: host.CauseDiskChoice,
	}
	return Status{
		Cluster: "lab.test", Phase: Provisioning, Now: now, Workers: 2, Invocation: Invocation{Dir: "my cluster"},
		Images: []imagecache.Progress{{Name: "rhcos-live.iso", Bytes: 300 << 20, TotalBytes: 1000 << 20}},
		Hosts:  []Host{installed, stuck, blocked},
	}
}

func render(s Status) string { return Table{Columns: TableColumns}.Render(s) }

func TestTable(t *testing.T) {
	const want = `lab.test: provisioning, 1 of 3 hosts installed, 1 blocked, 1 may be stuck, 2 left to the cluster
Fetching rhcos-live.iso: 30% of 1000 MiB

HOST                      ROLE     PHASE       FOR    REACHED     WAITING FOR
m0                        master   deployed    1h01m  rebooted    the other hosts
m1.rack-12.row-c.dc.e...  master   inspecting  6m05s  powered-on  the BMC to read the boot ISO
                                                                  (firmware: memory initialization;
                                                                  attempt 2 of 3)
a0                        arbiter  blocked     0s     -

The servers, as their BMCs report them:
  m1.rack-12.row-c.dc.example.com: Lab 1U, serial number S1, found off, health OK, 1 NIC

m0 has warnings:
  - its clock is 9 min behind

m1.rack-12.row-c.dc.example.com failed in its last attempt:
  the agent fell silent

m1.rack-12.row-c.dc.example.com may be stuck: iso-not-read
  m1 was powered on 6 min ago, but its BMC has never asked for the ISO. Check that the BMC's network
  can reach http://192.0.2.5:6180.
  metalstrap tries again by itself in 24m00s.

a0 is blocked: disk-choice
  two disks:
    NAME      SIZE
    /dev/sda  480 GiB

Next:
  If you have fixed the cause, try m1.rack-12.row-c.dc.example.com again now:
    metalstrap retry m1.rack-12.row-c.dc.example.com --dir 'my cluster'
  Fix the cause, then try a0 again:
    metalstrap retry a0 --dir 'my cluster'
`
	if diff := cmp.Diff(want, render(sample())); diff != "" {
		t.Error(diff)
	}
}

func TestHeadlineSaysWhatIsWrongAndWhoHasJoined(t *testing.T) {
	handedOff := []Host{{Phase: host.PhaseHandedOff}}
	for want, s := range map[string]Status{
		"the download may be stuck":        {Phase: Fetching, Diagnosis: "the mirror is down"},
		"the hand-off has stopped":         {Phase: HandingOff, Error: "forbidden"},
		"1 of 1 hosts installed, 0 joined": {Phase: Done, Hosts: handedOff},
	} {
		first, _, _ := strings.Cut(render(s), "\n")
		must.Contain(t, first, want)
	}
}

func TestTheDaemonsOwnTroubleHasItsCauseCode(t *testing.T) {
	s := Status{Phase: Fetching, Diagnosis: "the mirror is down", Cause: "download-failing"}
	must.Contain(t, render(s), "may be stuck: download-failing\n  the mirror is down\n")
}

func TestAHintToPasteHasALineOfItsOwn(t *testing.T) {
	s := sample()
	disk := host.Disk{Name: "/dev/sda", SizeBytes: 4 << 40, Model: strings.Repeat("Long", 20), Holds: []string{"LVM"}}
	s.Hosts[2].DiskChoices = []DiskChoice{NewDiskChoice(disk, host.Hints{SerialNumber: "S  1"})}
	must.Contain(t, render(s), "  two disks:\n    /dev/sda  4.0 TiB  SSD  Long",
		"Long  holds LVM\n      rootDeviceHints: {serialNumber: \"S  1\"}\n")
}

func TestThreeHundredHostsFitAScreenOrTwo(t *testing.T) {
	s := sample()
	for i := range 300 {
		worker := Host{Name: fmt.Sprint("worker-", i), Role: host.Worker, Phase: host.PhaseDeployed, Since: s.Now}
		if i%3 == 0 {
			worker.Phase, worker.Error = host.PhaseBlocked, "the BMC refused the login"
		}
		s.Hosts = append(s.Hosts, worker)
	}
	short := render(s)
	must.Contain(t, short, "\nm0  ", "\n(200 hosts)  ", "\n(100 hosts)  ", "\n98 more are blocked:\n  worker-6, ")
	if lines := strings.Count(short, "\n"); lines > 50 {
		t.Errorf("the table has %d lines:\n%s", lines, short)
	}
	must.Contain(t, Table{Columns: TableColumns, All: true}.Render(s), "\nworker-299  ", "\nworker-297 is blocked:")
}

func TestARackThatIsInUseStillHasAShortNextStep(t *testing.T) {
	s := Status{Cluster: "c", Phase: Provisioning}
	poweredOn := host.Record{Blocked: "the server is on", Cause: host.CausePoweredOn}
	for i := range 100 {
		s.Hosts = append(s.Hosts, Host{
			Name: fmt.Sprint("on-", i), Role: host.Worker, Phase: host.PhaseBlocked,
			Error: poweredOn.Blocked, Cause: poweredOn.Cause, Remedies: poweredOn.Remedies(),
		}, Host{
			Name: fmt.Sprint("used-", i), Role: host.Worker, Phase: host.PhaseBlocked, Error: "an old system",
			Remedies: []host.Remedy{{When: "If it may be erased", Flags: []string{"--wipe", "S1"}}},
		})
		spare := fmt.Sprint("spare-", i)
		s.Withheld = append(s.Withheld, spare)
		s.Warnings = append(s.Warnings, finding.Finding{Host: spare, Cause: poweredOn.Cause, Message: "it is on"})
	}
	short := render(s)
	must.Contain(t, short, "100 withheld from the cluster", "spare-0 has a warning: powered-on\n  it is on",
		"97 more have warnings:\n  spare-3, ", "Each of these 100 hosts: If it may be restarted", "on-99 --take-over\n",
		"retry used-2 --wipe S1\n", "for 97 more of the blocked hosts:\n    metalstrap status --all\n")
	if lines := strings.Count(short, "\n"); lines > 60 {
		t.Errorf("the table has %d lines:\n%s", lines, short)
	}
	must.Contain(t, Table{Columns: TableColumns, All: true}.Render(s), "retry used-99 --wipe S1\n", "spare-99 has a")
	must.Contain(t, new(Changes).News(s), "spare-99: warning: it is on")
}

func TestChangesAreToldOnce(t *testing.T) {
	var changes Changes
	s := sample()
	must.Contain(t, changes.News(s), "10:00:00 a0: two disks:\n      NAME", "rhcos-live.iso: 25% of",
		"m0: warning: its clock", "com: attempt 2 of 3", "com: firmware: memory", "retry a0 --dir 'my cluster'\n")
	s.Hosts[1].Diagnosis = strings.Replace(s.Hosts[1].Diagnosis, "6 min", "7 min", 1)
	s.Images[0].Bytes++
	if news := changes.News(s); news != "" {
		t.Errorf("time passing is news:\n%s", news)
	}
	s.Hosts[2].Phase, s.Hosts[2].WaitingFor, s.Hosts[2].Error = host.PhaseRegistering, "Ironic", ""
	if news := changes.News(s); news != "10:00:00 a0: registering, waiting for Ironic\n" {
		t.Errorf("the news of a retry is:\n%s", news)
	}
	if news := changes.News(sample()); !strings.Contains(news, "two disks") {
		t.Errorf("an error that came back is no news:\n%s", news)
	}
	s.Hosts[2].Phase, s.Hosts[2].Remedies = host.PhaseBlocked, []host.Remedy{{When: "If it is ours"}}
	must.Contain(t, changes.News(s), "10:00:00 a0: If it is ours: metalstrap retry a0")
}

func TestOutcome(t *testing.T) {
	hosts := func(phases ...host.Phase) (all []Host) {
		for _, phase := range phases {
			all = append(all, Host{Phase: phase})
		}
		return all
	}
	withWorker := func(phase host.Phase, controlPlane ...host.Phase) []Host {
		return append(hosts(controlPlane...), Host{Role: host.Worker, Phase: phase})
	}
	for name, test := range map[string]struct {
		status          Status
		settled, failed bool
	}{
		"no status":              {Status{}, false, false},
		"one still works":        {Status{Hosts: hosts(host.PhaseBlocked, host.PhaseInspecting)}, false, false},
		"the rest is blocked":    {Status{Hosts: hosts(host.PhaseBlocked, host.PhaseDeployed)}, true, true},
		"a worker is blocked":    {Status{Hosts: withWorker(host.PhaseBlocked, host.PhaseDeployed)}, false, false},
		"a worker is written":    {Status{Hosts: withWorker(host.PhaseDeploying, host.PhaseBlocked)}, false, false},
		"a worker was left":      {Status{Hosts: withWorker(host.PhaseLeft, host.PhaseBlocked)}, true, true},
		"done without a worker":  {Status{Phase: Done, Hosts: withWorker(host.PhaseLeft, host.PhaseHandedOff)}, true, false},
		"the API is awaited":     {Status{Phase: HandingOff, Hosts: hosts(host.PhaseDeployed)}, false, false},
		"the hand-off is halted": {Status{Phase: HandingOff, Error: "forbidden"}, true, true},
		"done":                   {Status{Phase: Done, Hosts: hosts(host.PhaseHandedOff)}, true, false},
	} {
		if settled, failure := test.status.Outcome(); settled != test.settled || (failure != nil) != test.failed {
			t.Errorf("%s: got %v, %v", name, settled, failure)
		}
	}
}

func FuzzNoControlCharacterReachesATerminal(f *testing.F) {
	for _, seed := range []string{
		"\x1b]0;title\a\x1b[2J", "a\rb\x00\x7f", "\u009b31m", "\x9b31m", "\u202egnp.exe\u2028", "\U000e0041", "a\r\nb",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s := Status{
			Cluster: text, Phase: Phase(text), WaitingFor: text, Error: text, Diagnosis: text,
			Invocation: Invocation{Dir: text}, Images: []imagecache.Progress{{Name: text, TotalBytes: 1}},
			Hosts: []Host{{
				Name: text, Role: host.Role(text), Phase: host.Phase(text), WaitingFor: text, Error: text, Diagnosis: text,
				Timeline: host.Timeline{{Milestone: host.Milestone(text)}}, BootProgress: text, LastFailure: text,
				Findings: []finding.Finding{{Severity: finding.Warning, Message: text}},
			}, {
				Name: text, Phase: host.PhaseBlocked, Error: text, Remedies: []host.Remedy{{When: text, Flags: []string{text}}},
				DiskChoices: []DiskChoice{{host.Disk{Name: text, Model: text}, text}},
			}},
		}
		encoded, _ := json.Marshal(text)
		printed := Printable(string(encoded))
		for _, r := range render(s) + new(Changes).News(s) + printed {
			if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
				t.Fatalf("%U got through", r)
			}
		}
		var before, after string
		must.Succeed(t, json.Unmarshal(encoded, &before))
		must.Succeed(t, json.Unmarshal([]byte(printed), &after))
		if before != after {
			t.Errorf("the JSON %s became %s", encoded, printed)
		}
	})
}
