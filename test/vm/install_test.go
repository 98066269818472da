//go:build vm

package vm

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
	"github.com/metalstrap/metalstrap/test/vm/guestimage"
	"github.com/metalstrap/metalstrap/test/vm/qemu"
)

const (
	hostName = "m0"
	// The hinted disk is the largest. Without hints, the agent takes the smallest.
	hintedDisk   = 1
	hintedSerial = "DISK1"
	hintedWWN    = "0x5000c50000000001"

	installTimeout = 15 * time.Minute
	year           = 365 * 24 * time.Hour
)

// scenario is a cluster of one host.
type scenario struct {
	vip, machineNetwork string
	nics                []qemu.NIC
	driver              string     // the scheme of the BMC's address
	network             string     // networkConfig
	host, platform      rig.Object // more keys for the install-config
	flags               []string
	clockOffset         time.Duration
	productName         string
	// partitions are what the three disks hold at the start.
	partitions map[int][]qemu.Partition
	// oldBootDisk is the serial number of a disk for which the host must be blocked, and which is then wiped.
	oldBootDisk string
	// silentBMC lists no NICs, so only the live system can tell which server this is.
	silentBMC bool
	// beforeHeartbeat, if set, is called before each heartbeat reaches Ironic.
	beforeHeartbeat func(*rig.Test)
}

// withImage builds what needs the outside, then runs body in a network of its own.
func withImage(t *testing.T, body func(t *testing.T, iso string)) {
	iso, err := guestimage.ISO(t.Context(), guestimage.Metal)
	must.Succeed(t, err)
	rig.Isolated(t, func(t *testing.T) { body(t, iso) })
}

// rack makes a guest that is powered off, and an install directory that lists it.
func rack(t *testing.T, iso string, s scenario) (*server, *rig.Test) {
	machine := newMachine(t, s)
	machine.ClockOffset, machine.ProductName = s.clockOffset, s.productName
	address := startBMC(t, machine, s.silentBMC).Address(s.driver)
	var r *rig.Test
	options := rig.Options{
		VIP:  s.vip,
		Env:  startDepot(t, iso),
		Edit: func(config rig.Object) { s.describe(t, config, address) },
	}
	if s.beforeHeartbeat != nil {
		options.IronicMiddleware = func(ironic http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				if strings.Contains(request.URL.Path, "/heartbeat/") {
					s.beforeHeartbeat(r)
				}
				ironic.ServeHTTP(w, request)
			})
		}
	}
	r = rig.ForTest(t, options)
	return &server{t: t, machine: machine}, r
}

// start runs the daemon on a new guest.
func start(t *testing.T, iso string, s scenario) (*server, *rig.Test) {
	guest, r := rack(t, iso, s)
	r.Serve(s.flags...)
	return guest, r
}

// install has the product install a guest, and checks what holds for every way to boot.
func install(t *testing.T, iso string, s scenario) *server {
	installed, r := start(t, iso, s)
	if s.oldBootDisk != "" {
		installed.wipeWhenBlocked(r, s.oldBootDisk)
	}
	host := installed.await(r)
	if host.Phase == "blocked" {
		t.Fatal("the host is blocked:", host.Error)
	}
	installed.status = host
	installed.expectChanged(func(i int, disk *qemu.Disk) bool {
		return i == hintedDisk || disk.Serial == s.oldBootDisk || slices.Contains(s.flags, "--wipe-all-disks")
	})
	installed.readEvidence()
	// The guest that has no networkConfig is plugged into the provisioning network alone.
	installed.expectProbeReport(s.network != "")
	installed.expectIgnitionAndName()
	installed.expectKeyfiles(s.network != "")
	installed.expectTLSBothWays()
	installed.expectLostHeartbeatToCostSeconds()
	return installed
}

func (s *server) wipeWhenBlocked(r *rig.Test, serial string) {
	must.Contain(s.t, s.await(r).Error, `labelled "boot"`, "retry "+hostName+" --wipe "+serial+"`")
	s.expectChanged(noDisk)
	r.Run("retry", hostName, "--wipe", serial).Expect(s.t, 0)
}

func (s scenario) describe(t *testing.T, config rig.Object, bmcAddress string) {
	host := rig.Object{
		"name": hostName, "role": "master", "bootMACAddress": bootMAC,
		"bmc": rig.Object{"address": bmcAddress, "username": "admin", "password": bmcPassword},
	}
	if s.network != "" {
		var network rig.Object
		must.Succeed(t, yaml.Unmarshal([]byte(s.network), &network))
		host["networkConfig"] = network
	}
	maps.Copy(host, s.host)
	maps.Copy(rig.Platform(config), s.platform)
	rig.Platform(config)["hosts"] = []rig.Object{host}
	config["controlPlane"] = rig.Object{"name": "master", "replicas": 1}
	config["networking"] = rig.Object{"machineNetwork": []rig.Object{{"cidr": s.machineNetwork}}}
}

func newMachine(t *testing.T, s scenario) *qemu.Machine {
	// The path of a Unix socket must be short, and that of t.TempDir isn't.
	dir, err := os.MkdirTemp("", "metalstrap-guest-")
	must.Succeed(t, err)
	machine := &qemu.Machine{Dir: dir, NICs: s.nics}
	t.Cleanup(func() {
		machine.PowerOff()
		if t.Failed() || os.Getenv("METALSTRAP_LAB_KEEP") != "" {
			t.Log("the guest's disks and console.log are in", dir)
		} else {
			must.Succeed(t, os.RemoveAll(dir))
		}
	})
	for i, size := range []int64{20, 40, 25} {
		disk := &qemu.Disk{
			Path: filepath.Join(dir, fmt.Sprint("disk", i)), Size: size * lab.GiB,
			Serial: fmt.Sprint("DISK", i), WWN: fmt.Sprint("0x5000c5000000000", i),
			Partitions: s.partitions[i],
		}
		must.Succeed(t, disk.Create())
		machine.Disks = append(machine.Disks, disk)
	}
	return machine
}

const bmcPassword = "guest-bmc-password"

func startBMC(t *testing.T, machine *qemu.Machine, silent bool) *redfish.Port {
	options := redfish.Options{Password: bmcPassword}
	for _, nic := range machine.NICs {
		if !silent {
			options.MACs = append(options.MACs, nic.MAC)
		}
	}
	port, err := redfish.New(machine, options).Listen("127.0.0.1:0", false)
	must.Succeed(t, err)
	t.Cleanup(port.Close)
	return port
}

// startDepot serves the guest's images, and returns the variables that name them.
func startDepot(t *testing.T, iso string) []string {
	images, err := depot.Start(depot.Options{ISO: iso})
	must.Succeed(t, err)
	t.Cleanup(images.Close)
	agent, err := guestimage.AgentImage()
	must.Succeed(t, err)
	images.Registry.Put("ironic-agent", agent)
	return []string{"METALSTRAP_STREAM=" + images.StreamURL, "METALSTRAP_AGENT_IMAGE=" + images.AgentImage}
}

// await follows the host until it is blocked or the daemon is done, and logs what it waits for.
func (s *server) await(r *rig.Test) rig.HostStatus {
	hopeless := regexp.MustCompile(guestimage.BootFailed + `|ironic-agent.service: Failed|Failed to perform inspection`)
	rebooted := regexp.MustCompile(`"boots":\s*[2-9]`)
	var last string
	for start := time.Now(); time.Since(start) < installTimeout; time.Sleep(500 * time.Millisecond) {
		status, _ := r.Status() // fails until the daemon listens
		host := status.Host(hostName)
		if now := host.Phase + ": " + host.WaitingFor; now != last && host.Phase != "" {
			s.t.Logf("%4.0f s %s", time.Since(start).Seconds(), now)
			last = now
		}
		switch {
		case rebooted.MatchString(host.JSON):
			s.t.Fatal("the daemon has counted a second boot:", host.JSON)
		case status.Phase == "done", host.Phase == "blocked":
			return host
		case r.Daemon().Ended():
			s.t.Fatal("the daemon has ended")
		case hopeless.MatchString(s.console()):
			s.t.Fatal("the guest says:", hopeless.FindString(s.console()))
		}
	}
	s.t.Fatal("the host is not installed after", installTimeout)
	return rig.HostStatus{}
}
