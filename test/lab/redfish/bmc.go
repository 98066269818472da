// Package redfish is a simulated BMC. It speaks enough Redfish for Ironic and
// gofish, controls any Machine, and records what it was asked to change.
package redfish

import (
	"cmp"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
)

// Machine is the computer that a BMC controls. It may power itself off.
type Machine interface {
	// PowerOn starts a machine that is off, and returns without waiting for the boot.
	PowerOn(Boot) error
	PowerOff()
	PoweredOn() bool
}

// Manufacturer is that of a system whose vendor is Plain.
const Manufacturer = "Lab"

// Options describe a BMC. The zero value is a healthy one, with user "admin"
// and password "password".
type Options struct {
	Vendor             Vendor
	Username, Password string
	Serial             string   // of the system, as the server's own firmware gives it; default random
	MACs               []string // listed as EthernetInterfaces
	Links              []string // the LinkStatus of each of MACs, such as "LinkUp"; default unknown
	AddInMACs          []string // listed only under the chassis's NetworkAdapters
	Drives             []Drive
	RAID               bool   // shows each of Drives as a mirror of two, whose serial numbers end in -A and -B
	CPU                string // the CPUs' model, which tells their architecture; the default tells none
	Health             string // of the system's parts; default "OK"
	Firmware           string // the BMC's version; default a recent one
	Licence            string // of an HPE; default "iLO Advanced"
	PendingJob         bool   // of a Dell, which refuses a profile until its job queue is cleared
	SessionLimit       int    // default 8 for a Dell, and none for the others
	NoBasicAuth        bool
	BootModes          []string // "UEFI" or "Legacy", the current one first; default both
	NoSecureBoot       bool
	NoVirtualCD        bool
	MediaOnSystem      bool   // virtual media under the system, as newer BMCs have it
	Inserted           string // the URL of an image that someone left in the drive
	ClockOffset        time.Duration
	CertificateName    string // the subject of its certificate; default "Lab BMC", for every BMC alike

	// Middleware, if set, sees each request before the BMC does.
	Middleware func(http.Handler) http.Handler
}

// Write is a request to change something, whether or not it was accepted.
// Opening and closing a session are not writes.
type Write struct {
	Time time.Time
	What string
}

// Logins counts authentication.
type Logins struct {
	Accepted, Refused int // a request with basic authentication counts as a login
	OpenSessions      int
}

// BMC is an http.Handler. Listen gives it an address.
type BMC struct {
	options Options
	shape   shape
	uuid    string
	machine Machine
	handler http.Handler

	power sync.Mutex // orders power changes; taken before mu

	mu         sync.Mutex
	faults     Faults
	override   override
	secureBoot bool
	pendingJob bool
	cd         *Media
	lastImage  string            // the URL of the image that was inserted last
	sessions   map[string]string // token by id
	logins     Logins
	writes     []Write
}

// New returns the BMC of a machine.
func New(machine Machine, o Options) *BMC {
	o.Username = cmp.Or(o.Username, "admin")
	o.Password = cmp.Or(o.Password, "password")
	o.Serial = cmp.Or(o.Serial, "LAB-"+uuid.NewString()[:8])
	if len(o.BootModes) == 0 {
		o.BootModes = []string{"UEFI", "Legacy"}
	}
	shape := o.Vendor.shape()
	o.Firmware = cmp.Or(o.Firmware, shape.firmware)
	o.Health = cmp.Or(o.Health, "OK")
	switch o.Vendor {
	case Dell:
		o.SessionLimit = cmp.Or(o.SessionLimit, 8)
		o.MediaOnSystem = true
	case Lenovo:
		o.MediaOnSystem = true
	case HPE:
		o.Licence = cmp.Or(o.Licence, "iLO Advanced")
	case NVIDIA:
		o.CPU = cmp.Or(o.CPU, "ARMv9")
	default:
	}
	o.CPU = cmp.Or(o.CPU, "Lab CPU")
	b := &BMC{
		shape:      shape,
		pendingJob: o.PendingJob,
		options:    o,
		uuid:       uuid.NewString(),
		machine:    machine,
		override:   override{Target: NoOverride, Enabled: "Disabled", Mode: o.BootModes[0]},
		sessions:   map[string]string{},
	}
	if o.Inserted != "" {
		b.cd = &Media{URL: o.Inserted, bmc: b, unreadable: true}
	}
	b.handler = b.withFaults(b.withAuthentication(b.withRecording(b.routes())))
	if o.Middleware != nil {
		b.handler = o.Middleware(b.handler)
	}
	return b
}

func (b *BMC) ServeHTTP(w http.ResponseWriter, r *http.Request) { b.handler.ServeHTTP(w, r) }

// Options returns the BMC's options, with the defaults filled in.
func (b *BMC) Options() Options { return b.options }

// SystemPath is the path of the server's system.
func (b *BMC) SystemPath() string { return root + "/Systems/" + b.shape.system }

// Writes returns the changing requests so far.
func (b *BMC) Writes() []Write {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.writes)
}

// Record notes a write that came by another protocol, such as IPMI.
func (b *BMC) Record(what string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.writes = append(b.writes, Write{time.Now(), what})
}

// Logins returns the counts so far.
func (b *BMC) Logins() Logins {
	b.mu.Lock()
	defer b.mu.Unlock()
	logins := b.logins
	logins.OpenSessions = len(b.sessions)
	return logins
}
