//go:build system

package page

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/status"
)

const token = "PAGE7TEST7TOKEN"

// stage gives the real endpoint a status that a test has written, at the pace of real servers.
type stage struct {
	status.Daemon
	scene atomic.Pointer[status.Status]
	*httptest.Server
}

func (s *stage) Status() status.Status { return *s.scene.Load() }

func (s *stage) show(scene status.Status) { s.scene.Store(&scene) }

func (s *stage) Healthy() error { return nil }

func (s *stage) Ready() error { return nil }

func newStage(t *testing.T, scene status.Status) *stage {
	s := &stage{}
	s.show(scene)
	s.Server = httptest.NewServer(status.NewHandler(s, secret.New(token)))
	t.Cleanup(func() {
		// Close would wait for the request that the page always has under way.
		s.CloseClientConnections()
		s.Close()
	})
	return s
}

func at(seconds int) time.Time { return time.Date(2027, 1, 12, 9, 30, seconds, 0, time.UTC) }

// hostAfter is a healthy host that has passed that many milestones. Its pace is in percent of the usual time.
func hostAfter(index, passed, pace int) status.Host {
	h := status.Host{
		Name: fmt.Sprint("master-", index), Role: host.Master, Attempt: 1, Attempts: 3,
		BootMAC: fmt.Sprintf("52:54:00:a0:%02x:%02x", index>>8, index&0xff),
		Phase:   host.PhasePending, Since: at(0), WaitingFor: "the BMC to answer Ironic",
	}
	h.Survey = survey(h.BootMAC, index)
	for _, step := range []struct {
		milestone  host.Milestone
		seconds    int
		bytes      int64
		phase      host.Phase
		waitingFor string
	}{
		{host.BMCVerified, 8, 0, host.PhaseRegistering, "the images to be fetched"},
		{host.MediaAttached, 50, 0, host.PhaseInspecting, "the BMC to start the server"},
		{host.PoweredOn, 70, 0, host.PhaseInspecting, "the BMC to read the boot ISO"},
		{host.ImageRead, 260, 112 << 20, host.PhaseInspecting, "the live system to come up"},
		{host.RootFetched, 330, 1140 << 20, host.PhaseInspecting, "the host to pull the agent's image"},
		{host.AgentImagePulled, 375, 395 << 20, host.PhaseInspecting, "the agent to call"},
		{host.AgentCalled, 410, 0, host.PhaseInspecting, "the agent's inventory"},
		{host.Inventoried, 450, 0, host.PhaseInspecting, "the agent's heartbeat"},
		{host.DiskChosen, 451, 0, host.PhaseDeploying, "the agent's heartbeat"},
		{host.InstallStarted, 480, 0, host.PhaseDeploying, "the agent to write CoreOS to the disk"},
		{host.InstallFinished, 640, 0, host.PhaseDeploying, "the server to restart from its disk"},
		{host.Rebooted, 675, 0, host.PhaseDeployed, "the other hosts"},
		{host.HandedOff, 990, 0, host.PhaseHandedOff, "its Node to join the cluster"},
		{host.NodeJoined, 1200, 0, host.PhaseHandedOff, ""},
	}[:passed] {
		when := at(step.seconds * pace / 100)
		h.Timeline = append(h.Timeline, host.Passed{Milestone: step.milestone, At: when, Bytes: step.bytes})
		h.WaitingFor = step.waitingFor
		if h.Phase != step.phase {
			h.Phase, h.Since = step.phase, when
		}
	}
	if h.Timeline.Has(host.Inventoried) {
		h.Inventory = inventory(h.BootMAC, index)
	}
	if h.Timeline.Has(host.DiskChosen) {
		h.Disk = "/dev/sdb"
	}
	return h
}

func survey(bootMAC string, index int) *bmc.Survey {
	return &bmc.Survey{
		System: bmc.System{Manufacturer: "Lab", Model: "Lab Server 1U", SerialNumber: fmt.Sprintf("LAB%04d", index)},
		Health: "OK", Controller: bmc.Controller{Model: "Lab BMC", Firmware: "7.1"},
		NICs: []bmc.NIC{{MAC: bootMAC, Link: bmc.LinkUp}},
		Drives: []bmc.Drive{
			{Name: "Disk 0", SizeBytes: 480 << 30, Model: "Lab SSD 480", SerialNumber: "LABD1", WWN: "0x5000c50000010001"},
		},
	}
}

func inventory(bootMAC string, index int) *host.Inventory {
	return &host.Inventory{
		System: host.System{Manufacturer: "Lab", ProductName: "Server 1U", SerialNumber: fmt.Sprintf("LAB%04d", index)},
		CPU:    host.CPU{Model: "Lab CPU", Count: 64}, RAMMebibytes: 256 << 10,
		Firmware: host.Firmware{Vendor: "Lab", Version: "2.1"},
		Disks: []host.Disk{
			{
				Name: "/dev/sda", SizeBytes: 4 << 40, Rotational: true, SerialNumber: "LABD0", WWN: "0x5000c50000010000",
				Model: "Lab Enterprise Capacity Nearline HDD 4096 7200rpm", Holds: []string{"LVM", "Ceph"},
			},
			{Name: "/dev/sdb", SizeBytes: 480 << 30, Model: "Lab SSD 480", SerialNumber: "LABD1", WWN: "0x5000c50000010001"},
		},
		NICs: []host.NIC{
			{Name: "vlan40", MAC: bootMAC, IPv4: "192.0.2.20", HasCarrier: true},
			{
				Name: "eno1", MAC: bootMAC, PCIAddress: "0000:31:00.0", HasCarrier: true, SpeedMbps: 25000,
			},
			{Name: "eno2", MAC: "52:54:00:a1:00:00", PCIAddress: "0000:31:00.1"},
		},
	}
}

func stuckHost(index int) status.Host {
	h := hostAfter(index, 3, 110)
	h.NextTry = at(77 + 30*60)
	h.Diagnosis = h.Name + " was powered on 10 min ago, but its BMC has never asked for the ISO. " +
		"Check that the BMC's network can reach http://192.0.2.5:6180."
	return h
}

func blockedHost(index int) status.Host {
	h := hostAfter(index, 8, 100)
	h.Phase, h.Since = host.PhaseBlocked, at(452)
	h.Error = "the host has 2 disks and no rootDeviceHints. Paste one of these into the host's entry:\n  NAME  SIZE"
	for _, disk := range h.Inventory.Disks {
		h.DiskChoices = append(h.DiskChoices, status.NewDiskChoice(disk, host.Hints{WWN: disk.WWN}))
	}
	return h
}

func scene(phase status.Phase, now int, hosts ...status.Host) status.Status {
	return status.Status{
		Cluster: "lab.example.com", Phase: phase, Since: at(0), Now: at(now), Hosts: hosts, Workers: 2,
		Invocation: status.Invocation{Dir: "/home/me/my cluster", InVM: true},
		Images: []imagecache.Progress{
			{Name: "rhcos-live.iso", Bytes: 1260 << 20, TotalBytes: 1260 << 20},
			{Name: "ironic-agent", Bytes: 395 << 20, TotalBytes: 395 << 20},
		},
	}
}

func oneStuck() status.Status {
	return scene(status.Provisioning, 690, hostAfter(0, 12, 92), stuckHost(1), hostAfter(2, 10, 122))
}

func oneBlocked() status.Status {
	return scene(status.Provisioning, 690, hostAfter(0, 12, 92), blockedHost(1), hostAfter(2, 10, 122))
}

func fetching() status.Status {
	s := scene(status.Fetching, 20, hostAfter(0, 1, 100), hostAfter(1, 0, 100), hostAfter(2, 1, 150))
	s.Images[0].Bytes, s.WaitingFor = 500<<20, "the images to be fetched"
	return s
}

func mirrorDown() status.Status {
	s := fetching()
	s.WaitingSince, s.Diagnosis = at(5), "download http://192.0.2.7/rhcos-live.iso: connection refused (tried 3 times)"
	return s
}

const clockWarning = "its clock is 9 min behind. Set the time in its BMC."

// secondAttempt has a host that is yet to boot, one that boots again, and one with a warning.
func secondAttempt() status.Status {
	s := scene(status.Provisioning, 690, hostAfter(0, 1, 100), hostAfter(1, 3, 500), hostAfter(2, 10, 122))
	again := &s.Hosts[1]
	again.Attempt, again.LastFailure = 2, "the agent fell silent."
	again.WaitingSince, again.BootProgress = at(660), "MemoryInitializationStarted"
	s.Hosts[2].Findings = []finding.Finding{{Severity: finding.Warning, Message: clockWarning}}
	return s
}

func withoutKubeconfig() status.Status {
	s := scene(status.Done, 700, hostAfter(0, 12, 95), hostAfter(1, 12, 100), hostAfter(2, 12, 102))
	s.IronicStopped, s.InVM = true, false
	s.RecordsToApply = s.Dir + "/.metalstrap/handoff"
	for i := range s.Hosts {
		s.Hosts[i].WaitingFor = ""
	}
	return s
}

func done() status.Status {
	s := scene(status.Done, 1230, hostAfter(0, 14, 95), hostAfter(1, 14, 100), hostAfter(2, 13, 102))
	s.IronicStopped = true
	return s
}

func asWorker(h status.Host) status.Host {
	h.Name, h.Role = strings.Replace(h.Name, "master", "worker", 1), host.Worker
	if h.Phase == host.PhaseDeployed {
		h.WaitingFor = "the control plane, to get its Ignition config"
	}
	return h
}

func crowd() status.Status {
	s := scene(status.Provisioning, 690, hostAfter(0, 12, 92), hostAfter(1, 10, 122), hostAfter(2, 10, 122))
	for i := len(s.Hosts); i < 300; i++ {
		pace := 85 + i*37%90
		passed := 12
		for hostAfter(i, passed, pace).Timeline[passed-1].At.After(s.Now) {
			passed--
		}
		s.Hosts = append(s.Hosts, asWorker(hostAfter(i, passed, pace)))
	}
	s.Hosts[217], s.Hosts[42] = asWorker(blockedHost(217)), asWorker(stuckHost(42))
	s.Hosts[99].Phase, s.Hosts[99].Error = "left", "it was still booting when its grace ended."
	return s
}
