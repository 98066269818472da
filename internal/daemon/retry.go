package daemon

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/provision"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/status"
)

// correction is a config that came with a retry. It stands in for the install directory's until that is edited.
type correction struct {
	// Replaces is the fingerprint of the install directory's config.
	Replaces      string `json:"replaces"`
	InstallConfig string `json:"installConfig"`
}

// Retry starts one host again, with its entry in the request's config.
func (d *Daemon) Retry(request status.RetryRequest) error {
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
	return d.fleet.Retry(request.Host, planned, provision.Ruling(request.Ruling), func(corrected host.Host) error {
		if err := d.storeCorrection(request.InstallConfig); err != nil {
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

func (d *Daemon) storeCorrection(text string) error {
	stored, err := json.Marshal(correction{Replaces: d.configFingerprint(), InstallConfig: text})
	if err != nil {
		return err
	}
	return secret.WriteFile(d.statePath(correctionFile), stored)
}

func (d *Daemon) applyStoredCorrections() error {
	path := d.statePath(correctionFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var stored correction
	if err != nil || json.Unmarshal(text, &stored) != nil {
		return fmt.Errorf("%s, the config from the last retry, can't be read: delete it to go back to %s", path, d.Directory.ConfigPath)
	}
	if stored.Replaces != d.configFingerprint() {
		return os.Remove(path)
	}
	config, problems := installconfig.Parse([]byte(stored.InstallConfig))
	if err := problems.Err(); err != nil {
		return fmt.Errorf("%s, the config from the last retry, is not valid:\n%w", path, err)
	}
	d.Log.Info("using the hosts of the config that came with the last retry")
	d.config = withHosts(d.config, config.Hosts)
	return nil
}

func (d *Daemon) configFingerprint() string { return d.key.Derive(d.Directory.ConfigText.Reveal()) }
