package daemon

import (
	"errors"
	"fmt"
	"slices"

	"github.com/metalstrap/metalstrap/internal/handoff"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/provision"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/status"
)

// Open checks the input against the journal, and takes the state folder. It opens no socket.
func Open(options Options) (*Daemon, error) {
	d := &Daemon{Options: options, redactor: &secret.Redactor{}, config: options.Directory.Config}
	d.progress.enter(status.Starting)
	if err := d.checkInput(); err != nil {
		return nil, err
	}
	var err error
	d.journal, err = journal.Open(journal.Options{
		Dir: d.StateDir, Seed: d.SavedJournal, Reinstall: d.Reinstall,
		Cluster: journal.Cluster{Name: d.config.ClusterName, BaseDomain: d.config.BaseDomain, InfraID: d.Directory.InfraID},
	})
	if err != nil {
		return nil, err
	}
	if err := d.takeUpHosts(); err != nil {
		return nil, errors.Join(err, d.journal.Close())
	}
	return d, nil
}

func (d *Daemon) checkInput() error {
	problems := []error{ironic.CheckStateDir(d.StateDir), d.Sources.Check()}
	if d.Kubeconfig != "" {
		problems = append(problems, handoff.CheckKubeconfig(d.Kubeconfig))
	}
	if d.config.UserManagedLoadBalancer && len(d.Advertise) == 0 {
		problems = append(problems, errors.New("with a user-managed load balancer the API VIP is never this machine's: "+
			"pass --advertise-address with an address of its own"))
	}
	d.ignitions = map[host.Role]secret.String{}
	for _, h := range d.config.ControlPlane() {
		if _, read := d.ignitions[h.Role]; !read {
			ignition, err := d.Directory.Ignition(h.Role)
			d.ignitions[h.Role], problems = ignition, append(problems, err)
		}
	}
	return errors.Join(problems...)
}

func (d *Daemon) takeUpHosts() (err error) {
	if d.key, err = secret.ReadOrCreate(d.statePath(keyFile), secret.Generate); err != nil {
		return err
	}
	if err := d.applyStoredCorrections(); err != nil {
		return err
	}
	if err := d.checkSameIronic(); err != nil {
		return err
	}
	if err := d.forgetHosts(); err != nil {
		return err
	}
	planned, err := d.plan(d.config)
	if err != nil {
		return err
	}
	d.warnOfKeptPlaces(planned)
	d.config = withHosts(d.config, planned)
	d.fleet = provision.NewFleet(provision.Options{
		Hosts: planned, Policy: d.Policy, Journal: d.journal, Log: d.Log, Redactor: d.redactor, Key: d.key,
		// A person starts such a run, and has no daemon to send a retry to.
		RetryLogins: d.ExitWhenDone,
	})
	return nil
}

// plan also tells the redactor of every password that Ironic may be given.
func (d *Daemon) plan(config *installconfig.Config) ([]host.Host, error) {
	planned, err := provision.Plan(config.Hosts, d.journal.State())
	for _, h := range planned {
		if h.IsControlPlane() {
			d.redactor.Add(h.BMC.Password, secret.New(h.BMC.Username+":"+h.BMC.Password.Reveal()))
		}
	}
	return planned, err
}

func (d *Daemon) forgetHosts() error {
	if len(d.Forget) == 0 {
		return nil
	}
	for _, mac := range d.Forget {
		if slices.ContainsFunc(d.config.Hosts, func(h host.Host) bool { return h.BootMAC == mac }) {
			return fmt.Errorf("--forget %s: that host is still in the config, and would be installed again", mac)
		}
	}
	return d.journal.Update(func(state *journal.State) {
		for _, mac := range d.Forget {
			delete(state.Hosts, mac)
		}
	})
}

func (d *Daemon) warnOfKeptPlaces(planned []host.Host) {
	configured := map[string]host.Host{}
	for _, h := range d.config.Hosts {
		configured[h.BootMAC] = h
	}
	for _, h := range planned {
		if was, listed := configured[h.BootMAC]; listed && (was.Name != h.Name || was.Role != h.Role) {
			d.Log.Warn(fmt.Sprintf("the config has %s as %s %s, but it is %s %s: installed hosts keep their names and places",
				h.BootMAC, was.Role, was.Name, h.Role, h.Name))
		}
	}
}

func withHosts(config *installconfig.Config, hosts []host.Host) *installconfig.Config {
	changed := *config
	changed.Hosts = hosts
	return &changed
}
