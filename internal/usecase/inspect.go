package usecase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/configedit"
	"github.com/metalstrap/metalstrap/internal/daemon"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/provision"
)

// InspectOptions is a request to rehearse an install. Its directory may have hosts with no boot MAC.
type InspectOptions struct {
	Request
	// Hosts names those to inspect. None means all that can boot the control plane's images.
	Hosts []string
	// Write fills the gaps in the config's entries with what has been found.
	Write bool
}

// Inspect boots the hosts, makes every check of an install, and puts each server back. It writes to no disk.
// There is a report of the hosts that it has come to even with an error.
func Inspect(ctx context.Context, o InspectOptions) (InspectReport, error) {
	report := InspectReport{Hosts: []InspectedHost{}}
	config, err := o.configToInspect()
	if err == nil && o.Write {
		err = configedit.Check([]byte(o.Directory.ConfigText.Reveal()))
	}
	if err != nil {
		return report, InputError{err}
	}
	o.Sources.ReleaseImage = cmp.Or(installersRelease(ctx, o.Request), o.Sources.ReleaseImage)
	installHas, err := o.guardInspection(ctx, config)
	if err != nil {
		return report, err
	}
	if err := o.chooseAddresses(ctx, config); err != nil {
		return report, err
	}
	snapshots, failure := o.run(ctx, config, installHas)
	report = reportInspection(snapshots)
	if ctx.Err() != nil {
		failure = errors.New("interrupted before every host was inspected")
	}
	if o.Write {
		failure = errors.Join(failure, report.write(o.Directory.ConfigPath))
	}
	return report.concluded(failure)
}

// configToInspect returns a copy of the config, in which the hosts to inspect are those to install.
func (o InspectOptions) configToInspect() (*installconfig.Config, error) {
	config := *o.Directory.Config
	config.Hosts = slices.Clone(config.Hosts)
	names := hostNames(config.Hosts, func(host.Host) bool { return true })
	for _, name := range slices.Concat(o.Hosts, o.Policy.TakeOver) {
		if !slices.Contains(names, name) && name != host.AllHosts {
			return nil, fmt.Errorf("%q is not a host of the config; name some of %s", name, strings.Join(names, ", "))
		}
	}
	needsDHCP := false
	for i, h := range config.Hosts {
		isNamed, byPXE := slices.Contains(o.Hosts, h.Name), h.BMC.Address.BootPath == bmc.PXE
		isChosen := isNamed || len(o.Hosts) == 0 || slices.Contains(o.Hosts, host.AllHosts)
		var obstacle string
		if h.Architecture != config.Architecture {
			obstacle = fmt.Sprintf("it is %s, and the images are for %s", h.Architecture, config.Architecture)
		} else if byPXE && h.BootMAC == "" {
			obstacle = "it boots by PXE, which needs its bootMACAddress"
		}
		if obstacle != "" && isNamed {
			return nil, fmt.Errorf("%s can't be inspected: %s", h.Name, obstacle)
		} else if obstacle != "" && isChosen {
			o.Say(fmt.Sprintf("warning: %s is not inspected: %s", h.Name, obstacle))
		}
		config.Hosts[i].Install = isChosen && obstacle == ""
		needsDHCP = needsDHCP || byPXE && config.Hosts[i].Install
	}
	if !slices.ContainsFunc(config.Hosts, func(h host.Host) bool { return h.Install }) {
		return nil, errors.New("the config has no host that can be inspected")
	}
	if !needsDHCP {
		config.Provisioning = installconfig.Provisioning{Mode: installconfig.Disabled}
	}
	return &config, nil
}

// guardInspection keeps a rehearsal from restarting a server that an install has, even with --take-over.
// It returns a test of whether an install may have taken a server since an earlier inspection booted it.
func (o InspectOptions) guardInspection(
	ctx context.Context, config *installconfig.Config,
) (installHas func(journal.Entry) bool, err error) {
	g := guard{Request: o.Request, config: config}
	j, unreadable := g.openJournal(journal.Preview)
	switch {
	case unreadable == nil:
		g.state = j.State()
	case causeOf(unreadable) == AlreadyManaged:
		return nil, unreadable
	case len(o.Policy.TakeOver) > 0:
		return nil, refuse(JournalRefused, "--take-over could restart a server that an install has, and its journal "+
			"can't tell. Power the servers off yourself, and leave the flag out. The journal: %w", unreadable)
	}
	booted := hostNames(config.Hosts, func(h host.Host) bool { return h.Install && g.hasBooted(h) })
	if len(booted) > 0 {
		return nil, refuse(AlreadyManaged, "the install in %s has booted %s, and inspecting would restart them. "+
			"Name only other hosts, or end that install with 'metalstrap destroy'",
			o.Directory.Path, strings.Join(booted, ", "))
	}
	// An inspection boots even the workers that the install has given up, and no --reinstall speaks for it.
	g.state.GuardWaived, g.state.Hosts = false, maps.Clone(g.state.Hosts)
	maps.DeleteFunc(g.state.Hosts, func(_ host.ID, entry journal.Entry) bool { return !entry.Booted() })
	if err := g.checkCluster(ctx); causeOf(err) == ClusterRunning {
		return nil, refuse(ClusterRunning,
			"the cluster of %s is running on these servers, and inspecting would restart them", o.Directory.Path)
	}
	return func(inspected journal.Entry) bool { return unreadable != nil || mayHaveServer(g.state, inspected) }, nil
}

// mayHaveServer reports whether an install has booted the server, or has given its hosts to a VM or the cluster.
func mayHaveServer(install journal.State, inspected journal.Entry) bool {
	isSame := func(entry journal.Entry) bool {
		return entry.BootedBMC() == inspected.BootedBMC() || entry.BootMAC == inspected.BootMAC
	}
	return install.HadBootstrap || install.IronicStopped || slices.ContainsFunc(install.Entries(), isSame)
}

// chooseAddresses takes this machine's addresses on its routes to the hosts' network and to their BMCs,
// unless the user has given them. No VIP is needed, or used.
func (o *InspectOptions) chooseAddresses(ctx context.Context, config *installconfig.Config) error {
	if len(o.Advertise) > 0 {
		return nil
	}
	for _, network := range config.MachineNetworks {
		ours, err := localAddressTowards(ctx, network.Addr().Next().String())
		if err == nil && !slices.ContainsFunc(o.Advertise, func(a netip.Addr) bool { return a.Is4() == ours.Is4() }) {
			o.Advertise = append(o.Advertise, ours)
		}
	}
	if len(o.Advertise) == 0 {
		return badInput("this machine has no route to the machine network; give its address for the hosts with " +
			"--advertise-address")
	}
	first := slices.IndexFunc(config.Hosts, func(h host.Host) bool {
		return h.Install && h.BMC.Address.BootPath == bmc.VirtualMedia
	})
	if first >= 0 && !o.MediaAddress.IsValid() {
		// A BMC that can't be found gets its own finding later.
		o.MediaAddress, _ = localAddressTowards(ctx, config.Hosts[first].BMC.Address.Host)
	}
	return nil
}

// localAddressTowards asks the kernel, which picks a route for a UDP socket without sending anything.
func localAddressTowards(ctx context.Context, peer string) (netip.Addr, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "udp", net.JoinHostPort(peer, "9"))
	if err != nil {
		return netip.Addr{}, err
	}
	defer socket.Close()
	return socket.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap(), nil
}

// run has a state folder of its own, so that an inspection leaves nothing in an install's journal.
func (o InspectOptions) run(
	ctx context.Context, config *installconfig.Config, installHas func(journal.Entry) bool,
) ([]*provision.Snapshot, error) {
	j, err := journal.Open(journal.Options{Folder: o.Folder.Inspection()})
	if err != nil {
		return nil, BadInputUnlessMachine(err)
	}
	defer j.Close()
	if err := j.Commit(); err != nil {
		return nil, err
	}
	// To put such a server back would be to power an installed host off.
	err = j.Update(func(state *journal.State) {
		maps.DeleteFunc(state.Hosts, func(_ host.ID, entry journal.Entry) bool { return installHas(entry) })
	})
	if err != nil {
		return nil, err
	}
	directory := *o.Directory
	directory.Config = config
	options := o.Options
	options.Directory, options.InstallJournal, options.Kubeconfig = &directory, j, ""
	options.Policy.InspectOnly, options.ExitWhenDone = true, true
	d, err := daemon.Open(options)
	if err != nil {
		return nil, BadInputUnlessMachine(err)
	}
	snapshots, failure := d.Inspect(ctx)
	// The next inspection starts afresh, but for the servers that it has yet to put back.
	err = j.Update(func(state *journal.State) {
		state.SiteIronic = ""
		for id, entry := range state.Hosts {
			if !entry.Booted() {
				delete(state.Hosts, id)
			}
		}
	})
	return snapshots, errors.Join(failure, err)
}

// checkNoInspection keeps an install from servers that a killed inspection has left in its live system.
func (g *guard) checkNoInspection() error {
	j, err := journal.Preview(journal.Options{Folder: g.Folder.Inspection()})
	if journal.IsBusy(err) {
		return refuse(AlreadyManaged, "'metalstrap inspect' is at work on these hosts; wait until it has ended")
	}
	if err == nil && slices.ContainsFunc(j.State().Entries(), journal.Entry.Booted) {
		g.Say("warning: an inspection was cut short before it had put every server back; 'metalstrap inspect' does that")
	}
	return nil
}
