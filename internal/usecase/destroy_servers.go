package usecase

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/provision"
)

// The causes for which Destroy leaves a server of the install as it is.
const (
	// ServerUnproven means that nothing the BMC says ties its server to the host, or that something says it is another.
	ServerUnproven finding.Cause = "server-unproven"
	// ServerUnlisted means that the install booted a server whose entry, and so its login, has left the config.
	ServerUnlisted finding.Cause = "server-unlisted"
)

// ServerAction is what Destroy does to a server.
type ServerAction string

// The actions.
const (
	// LeaveAlone is for a server that neither this install nor its cluster has had.
	LeaveAlone ServerAction = "leave-alone"
	// PowerOff also ejects our media.
	PowerOff ServerAction = "power-off"
	// PutBack is for a server that was booted and not written to: its media, boot mode and power become what they were.
	PutBack ServerAction = "put-back"
)

// ownedServer is a server that is the install's to stop.
type ownedServer struct {
	Name string `json:"name"`
	// Booted is the journal's entry, if this install booted the server. That of any other may describe a stranger.
	Booted *journal.Entry `json:"booted,omitempty"`
}

func (s ownedServer) action() ServerAction {
	if s.Booted != nil && !s.Booted.Begun() {
		return PutBack
	}
	return PowerOff
}

// ownership is all that says which servers are the install's.
type ownership struct {
	states []journal.State
	// journalLost means that an install has run, and nothing says what it did.
	journalLost bool
	// running names the hosts that the cluster says it has.
	running []string
	// unfinished is what an earlier destroy left.
	unfinished []ownedServer
}

// servers returns those that the install booted, and those that it gave to the cluster. One that is merely listed
// may be someone else's, and is not among them.
func (o ownership) servers(hosts []host.Host) []ownedServer {
	var owned []ownedServer
	add := func(server ownedServer) {
		i := slices.IndexFunc(owned, func(other ownedServer) bool { return other.Name == server.Name })
		if i < 0 {
			owned = append(owned, server)
		} else if owned[i].action() == PutBack && server.Booted != nil && server.Booted.Begun() {
			owned[i] = server
		}
	}
	for _, state := range o.states {
		for _, entry := range state.Entries() {
			if entry.Booted() {
				add(ownedServer{Name: nameInConfig(entry, hosts), Booted: &entry})
			}
		}
	}
	for _, server := range o.unfinished {
		add(server)
	}
	for _, h := range hosts {
		hadIt := func(state journal.State) bool {
			return slices.Contains(state.Spares, h.BMC.Address.Text) || state.Replaced.Has(h.BMC.Address.Text)
		}
		if slices.ContainsFunc(o.states, hadIt) || slices.Contains(o.running, h.Name) || o.journalLost && h.Install {
			add(ownedServer{Name: h.Name})
		}
	}
	return owned
}

// nameInConfig returns the name of the host whose BMC leads to a booted server, or else a name that no host has.
// An installed server is known by its MACs, while one that was only booted may not be the one that its entry meant.
func nameInConfig(entry journal.Entry, hosts []host.Host) string {
	i := slices.IndexFunc(hosts, func(h host.Host) bool { return slices.Contains(entry.MACs(), h.BootMAC) })
	if i < 0 || !entry.Begun() {
		i = slices.IndexFunc(hosts, func(h host.Host) bool { return h.BMC.Address.Text == entry.BootedBMC() })
	}
	if i < 0 {
		return fmt.Sprintf("%s (at %s)", entry.Name, entry.BootedBMC())
	}
	return hosts[i].Name
}

// whyUnproven returns nothing if the survey is provably that of the server. An address is no proof: a BMC may have been
// given another's since. Over IPMI there are no MACs, so the journal's UUID or serial number must do.
func (s ownedServer) whyUnproven(h host.Host, survey bmc.Survey) string {
	macs := []string{h.BootMAC}
	if entry := s.Booted; entry != nil {
		if same, known := isSameSystem(*entry, survey.System); known && !same {
			return "its BMC now has another server than the one that was booted"
		} else if known {
			return ""
		}
		if entry.Inventory != nil && survey.System.HasSerialNumber(entry.Inventory.System.SerialNumber) {
			return ""
		}
		macs = append(macs, entry.MACs()...)
	}
	for _, mac := range macs {
		if _, listed := survey.NIC(mac); listed {
			return ""
		}
	}
	if len(survey.NICs) == 0 {
		return "its BMC lists no NICs, and the journal has no serial number or UUID to compare"
	}
	return "its BMC doesn't list the bootMACAddress " + h.BootMAC
}

// isSameSystem compares a BMC's words with its words at the install. The serial number counts first, as some makers
// give many boards one UUID.
func isSameSystem(entry journal.Entry, system bmc.System) (same, known bool) {
	const label = ", serial number "
	original := entry.Original
	if original != nil && system.SerialNumber != "" && strings.Contains(original.Server, label) {
		return strings.Contains(original.Server+",", label+system.SerialNumber+","), true
	}
	if entry.SystemID != "" && system.UUID != "" && entry.BMC == entry.BootedBMC() {
		return strings.EqualFold(entry.SystemID, system.UUID), true
	}
	return false, false
}

// DestroyedServer is one server in the plan of Destroy, and then in its result.
type DestroyedServer struct {
	Name       string `json:"name"`
	BMCAddress string `json:"bmcAddress"`
	// System and PoweredOn are what the BMC said before anything was done.
	System    bmc.System   `json:"system"`
	PoweredOn bool         `json:"poweredOn"`
	Action    ServerAction `json:"action"`
	// Error says why the action can't be taken, or has failed.
	Error string        `json:"error,omitempty"`
	Cause finding.Cause `json:"cause,omitempty"`

	owned  ownedServer
	access bmc.Access
}

// survey reads the BMC, and gives up the action unless the server is proven. It changes nothing.
func (d *DestroyedServer) survey(ctx context.Context, client bmc.Client, h host.Host) {
	survey, err := client.Survey(ctx, h.BMC)
	if err != nil {
		d.fail(err)
		return
	}
	d.System, d.PoweredOn = survey.System, survey.PoweredOn || survey.PowerUnknown
	switch reason := d.owned.whyUnproven(h, survey); {
	case reason == "":
	case d.PoweredOn:
		d.Cause = ServerUnproven
		d.Error = reason + ", so it may not be this host. Correct bmc.address, or power the server off yourself"
	default:
		d.Action = LeaveAlone
	}
}

func (d *DestroyedServer) fail(err error) {
	d.Error = err.Error()
	if known, ok := errors.AsType[*bmc.Error](err); ok {
		d.Cause = known.Cause
	}
}

// stop takes the action. It writes to no disk, and ejects no image but ours.
func (d *DestroyedServer) stop(ctx context.Context, client bmc.Client) {
	var err error
	switch {
	case d.Error != "", d.Action == LeaveAlone:
	case d.Action == PowerOff:
		if err = client.PowerOff(ctx, d.access); err == nil {
			err = client.EjectMedia(ctx, d.access, provision.IsOurImage)
		}
	case d.owned.Booted.Original.Restored:
		err = client.PowerOn(ctx, d.access)
	default:
		err = client.PutBack(ctx, d.access, d.owned.Booted.Original.State, provision.IsOurImage)
	}
	if err != nil {
		d.fail(err)
	}
}
