package daemon

import (
	"errors"
	"fmt"

	"github.com/metalstrap/metalstrap/internal/handoff"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/provision"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/status"
)

// Open checks the input against the journal. It opens no socket, and stores nothing.
func Open(options Options) (*Daemon, error) {
	j := options.InstallJournal
	d := &Daemon{Options: options, journal: j, key: j.Key(), redactor: &secret.Redactor{}, config: options.Directory.Config}
	d.progress.enter(status.Starting)
	if err := d.checkInput(); err != nil {
		return nil, err
	}
	return d, d.takeUpHosts()
}

func (d *Daemon) checkInput() error {
	problems := []error{ironic.CheckStateDir(string(d.journal.Folder())), d.Sources.Check()}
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

func (d *Daemon) takeUpHosts() error {
	if d.journal.Corrected() {
		d.Log.Info("using the hosts of the config that came with the last retry")
		d.config = withHosts(d.config, d.journal.Config().Hosts)
	}
	if err := d.checkSameIronic(); err != nil {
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
