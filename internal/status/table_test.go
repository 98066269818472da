package status

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/imagecache"
)

func sample() Status {
	now := time.Date(2027, 1, 1, 10, 0, 0, 0, time.Local)
	reached := func(milestone host.Milestone) host.Timeline { return host.Timeline{{Milestone: milestone, At: now}} }
	return Status{
		Cluster: "lab.test", Phase: Provisioning, Now: now, Workers: 2,
		Images: []imagecache.Progress{{Name: "rhcos-live.iso", Bytes: 300 << 20, TotalBytes: 1000 << 20}},
		Hosts: []Host{
			{Name: "m0", Role: host.Master, Phase: host.PhaseDeployed, Since: now.Add(-61 * time.Minute), WaitingFor: "the other hosts", Timeline: reached(host.Rebooted)},
			{
				Name: "m1.rack-12.row-c.dc.example.com", Role: host.Master, Phase: host.PhaseInspecting, Since: now.Add(-365 * time.Second),
				WaitingFor: "the BMC to read the boot ISO", Timeline: reached(host.AgentImagePulled),
				Diagnosis: "m1 was powered on 6 min ago, but its BMC has never asked for the ISO. Check that the BMC's network can reach http://192.0.2.5:6180.",
			},
			{Name: "a0", Role: host.Arbiter, Phase: host.PhaseBlocked, Since: now.Add(time.Second), Error: "two disks:\n  NAME      SIZE\n  /dev/sda  480 GiB"},
		},
	}
}

func TestTable(t *testing.T) {
	const want = `lab.test: provisioning, 1 of 3 hosts installed, 1 blocked, 2 left to the cluster
Fetching rhcos-live.iso: 30% of 1000 MiB

HOST                      ROLE     PHASE       FOR    REACHED             WAITING FOR
m0                        master   deployed    1h01m  rebooted            the other hosts
m1.rack-12.row-c.dc.e...  master   inspecting  6m05s  agent-image-pulled  the BMC to read the boot
                                                                          ISO
a0                        arbiter  blocked     0s     -

m1.rack-12.row-c.dc.example.com may be stuck:
  m1 was powered on 6 min ago, but its BMC has never asked for the ISO. Check that the BMC's network
  can reach http://192.0.2.5:6180.

a0 is blocked:
  two disks:
    NAME      SIZE
    /dev/sda  480 GiB
`
	if diff := cmp.Diff(want, Table{Columns: TableColumns}.Render(sample())); diff != "" {
		t.Error(diff)
	}
}

func TestChangesAreToldOnce(t *testing.T) {
	var changes Changes
	s := sample()
	if first := changes.News(s); !strings.Contains(first, "10:00:00 a0: two disks:\n      NAME") || !strings.Contains(first, "rhcos-live.iso: 25% of") {
		t.Errorf("the first news is:\n%s", first)
	}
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
}

func TestOutcome(t *testing.T) {
	hosts := func(phases ...host.Phase) (all []Host) {
		for _, phase := range phases {
			all = append(all, Host{Phase: phase})
		}
		return all
	}
	for name, test := range map[string]struct {
		status          Status
		settled, failed bool
	}{
		"no status":              {Status{}, false, false},
		"one still works":        {Status{Hosts: hosts(host.PhaseBlocked, host.PhaseInspecting)}, false, false},
		"the rest is blocked":    {Status{Hosts: hosts(host.PhaseBlocked, host.PhaseDeployed)}, true, true},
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
	for _, seed := range []string{"\x1b]0;title\a\x1b[2J", "a\rb\x00\x7f", "\u009b31m", "\x9b31m", "\u202egnp.exe\u2028", "\U000e0041", "a\r\nb"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s := Status{
			Cluster: text, Phase: Phase(text), WaitingFor: text, Error: text, Diagnosis: text, Images: []imagecache.Progress{{Name: text, TotalBytes: 1}},
			Hosts: []Host{{
				Name: text, Role: host.Role(text), Phase: host.Phase(text), WaitingFor: text, Error: text, Diagnosis: text,
				Timeline: host.Timeline{{Milestone: host.Milestone(text)}},
			}},
		}
		encoded, _ := json.Marshal(text)
		printed := Printable(string(encoded))
		for _, r := range (Table{Columns: TableColumns}).Render(s) + new(Changes).News(s) + printed {
			if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
				t.Fatalf("%U got through", r)
			}
		}
		var before, after string
		if json.Unmarshal(encoded, &before) != nil || json.Unmarshal([]byte(printed), &after) != nil || before != after {
			t.Errorf("the JSON %s became %s", encoded, printed)
		}
	})
}
