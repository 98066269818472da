package daemon

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/provision"
	"github.com/metalstrap/metalstrap/internal/status"
)

// Retry takes up the request's config as a whole, and starts the named hosts again.
func (d *Daemon) Retry(request status.RetryRequest) (status.RetryReply, error) {
	config, problems := d.Directory.Parse([]byte(request.InstallConfig))
	if err := problems.Err(); err != nil {
		return status.RetryReply{}, fmt.Errorf("the config is not valid:\n%w", err)
	}
	running := d.fleet.Config()
	if err := checkCorrection(running, config); err != nil {
		return status.RetryReply{}, err
	}
	names, err := d.fleet.Retry(provision.Retry{
		Retry:  host.Retry{Decision: host.Decision(request.Decision), TakeOver: request.TakeOver, Wipes: request.Wipe},
		Config: config,
		Hosts:  request.Hosts,
		All:    request.All,
		Accepted: func() error {
			return d.accept(request.InstallConfig, changesServices(running, config))
		},
		Applied: func() {
			if d.journal.State().IronicStopped {
				d.signalCorrection()
			}
		},
	})
	return status.RetryReply{Hosts: names}, err
}

// accept stores the config. Where the services must be made anew, it stops them before a host can boot with the old
// settings.
func (d *Daemon) accept(text string, changesServices bool) error {
	if d.journal.State().HandedOff || d.progress.phase() == status.Done {
		return errors.New("the hosts have been handed off, so correct their records in the cluster")
	}
	if err := d.journal.StoreCorrection(text); err != nil {
		return err
	}
	if changesServices && d.services.Load() != nil {
		d.signalCorrection()
	}
	return nil
}

func (d *Daemon) signalCorrection() {
	select {
	case d.corrected <- struct{}{}:
	default:
	}
}

// checkCorrection refuses to change what openshift-install has also written into the Ignition configs.
func checkCorrection(running, corrected *installconfig.Config) error {
	if corrected.ClusterName != running.ClusterName || corrected.BaseDomain != running.BaseDomain {
		return fmt.Errorf("the config is for the cluster %s.%s, and this daemon installs %s.%s",
			corrected.ClusterName, corrected.BaseDomain, running.ClusterName, running.BaseDomain)
	}
	var changed []string
	for _, setting := range []struct {
		name          string
		before, after any
	}{
		{"the provisioning network", running.Provisioning, corrected.Provisioning},
		{"apiVIPs", running.APIVIPs, corrected.APIVIPs},
		{"ingressVIPs", running.IngressVIPs, corrected.IngressVIPs},
		{"loadBalancer", running.UserManagedLoadBalancer, corrected.UserManagedLoadBalancer},
		{"machineNetwork", running.MachineNetworks, corrected.MachineNetworks},
		{"the bootstrap VM", running.Bootstrap, corrected.Bootstrap},
		{"the control plane's architecture", running.Architecture, corrected.Architecture},
		{"the number of control-plane hosts", len(running.ControlPlane()), len(corrected.ControlPlane())},
		{"fips", running.FIPS, corrected.FIPS},
		{"osImageStream", running.OSImageStream, corrected.OSImageStream},
	} {
		if !reflect.DeepEqual(setting.before, setting.after) {
			changed = append(changed, setting.name)
		}
	}
	if len(changed) > 0 {
		return fmt.Errorf("a retry can't change %s, which the cluster's Ignition configs hold too. Undo that, or stop "+
			"this install and begin one with new Ignition configs", strings.Join(changed, ", "))
	}
	return nil
}

// changesServices reports whether the downloads, Ironic or the boot images are made from something that differs.
func changesServices(running, corrected *installconfig.Config) bool {
	withoutHosts := func(config installconfig.Config) installconfig.Config {
		config.Hosts, config.HostMetadata, config.ComputeReplicas = nil, nil, 0
		return config
	}
	return !reflect.DeepEqual(withoutHosts(*running), withoutHosts(*corrected))
}
