package daemon

import (
	"fmt"
	"slices"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/provision"
	"github.com/metalstrap/metalstrap/internal/status"
)

// Retry starts the named hosts again, with their entries in the request's config.
func (d *Daemon) Retry(request status.RetryRequest) (status.RetryReply, error) {
	var reply status.RetryReply
	for _, name := range request.Hosts {
		if err := d.retryHost(name, request); err != nil {
			return reply, err
		}
		reply.Hosts = append(reply.Hosts, name)
	}
	return reply, nil
}

func (d *Daemon) retryHost(name string, request status.RetryRequest) error {
	config, problems := installconfig.Parse([]byte(request.InstallConfig))
	if err := problems.Err(); err != nil {
		return fmt.Errorf("the config is not valid:\n%w", err)
	}
	if running := d.currentConfig(); config.ClusterName != running.ClusterName || config.BaseDomain != running.BaseDomain {
		return fmt.Errorf("the config is for the cluster %s.%s, and this daemon installs %s.%s",
			config.ClusterName, config.BaseDomain, running.ClusterName, running.BaseDomain)
	}
	planned, err := d.plan(config)
	if err != nil {
		return err
	}
	return d.fleet.Retry(name, planned, provision.Ruling(request.Ruling), func(corrected host.Host) error {
		if err := d.journal.StoreCorrection(request.InstallConfig); err != nil {
			return err
		}
		d.Log.Named(corrected.Name).Info("retrying, as asked")
		d.replaceHost(corrected)
		return nil
	})
}

func (d *Daemon) replaceHost(corrected host.Host) {
	d.mu.Lock()
	hosts := slices.Clone(d.config.Hosts)
	i := slices.IndexFunc(hosts, func(h host.Host) bool { return h.Name == corrected.Name })
	formerMAC := hosts[i].BootMAC
	hosts[i] = corrected
	d.config = withHosts(d.config, hosts)
	config, site := d.config, d.site
	d.mu.Unlock()
	if site != nil {
		site.Withdraw(formerMAC)
		site.network.update(config)
	}
}
