package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/metalstrap/metalstrap/internal/dhcp"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/site"
)

// siteIronicTimeout is how long a site's Ironic may be down, or keep one of our nodes locked, before the daemon ends.
const siteIronicTimeout = time.Hour

// connectIronic prepares the client, and our own Ironic unless the user named one.
func (d *Daemon) connectIronic(s *services, config *installconfig.Config, addresses site.Addresses) (err error) {
	report := func(ironicWait ironic.Wait) { d.progress.wait(forIronic, wait(ironicWait)) }
	image := ironic.ImageOptions{Source: s.fetcher, Dir: d.statePath(journal.IronicImageDir), Report: report, Log: d.Log}
	if !d.ExitWhenDone {
		image.RetryFor = ironic.PullTimeout
	}
	s.image = ironic.NewImage(image)

	endpoint, installID := d.SiteIronic, d.journal.State().InstallID
	if endpoint == nil {
		if s.launcher, err = ironic.FindLauncher(); err != nil {
			return err
		}
		s.ownIronic, err = ironic.NewService(ironic.Settings{
			Dir:       d.statePath(journal.IronicDir),
			AgentLogs: d.statePath(journal.AgentLogsDir),
			BMCCA:     config.BMCVerifyCA,
			InstallID: installID,
			PublicURL: site.URL("https", addresses.Advertised[0], d.IronicPort),
			MediaURL:  site.URL("http", addresses.Advertised[0], d.MediaPort),
			Report:    report,
		})
		if err != nil {
			return err
		}
		endpoint, s.Localize = new(s.ownIronic.Endpoint()), s.ownIronic.Localize
	}
	d.redactor.Add(endpoint.Password)
	s.Ironic = ironic.NewClient(*endpoint, installID)
	return nil
}

func (d *Daemon) runIronic(ctx context.Context, s *services) (err error) {
	if s.ownIronic == nil {
		return d.watchSiteIronic(ctx, s.Ironic)
	}
	launcher := s.launcher
	if launcher.NeedsImage() {
		if launcher.Image, err = s.image.Pull(ctx); err != nil {
			return err
		}
	}
	d.Log.Info("starting Ironic: " + launcher.String())
	if err := s.ownIronic.Run(ctx, launcher, d.childLog(journal.IronicLog), d.Log); err != nil {
		return fmt.Errorf("%w; its log is %s", err, d.statePath(journal.IronicLog))
	}
	return nil
}

// watchSiteIronic notes that the site's Ironic has our nodes, and fails once that has been down for too long.
func (d *Daemon) watchSiteIronic(ctx context.Context, client *ironic.Client) error {
	if err := d.awaitSiteIronic(ctx, client); err != nil {
		return err
	}
	address := d.SiteIronic.URL.String()
	err := d.journal.Update(func(state *journal.State) { state.SiteIronic = address })
	for err == nil {
		select {
		case <-time.After(time.Minute):
			err = d.awaitSiteIronic(ctx, client)
		case <-ctx.Done():
			return nil
		}
	}
	return err
}

// awaitSiteIronic fails on a refusal, such as of our password. An Ironic that is down may come back.
func (d *Daemon) awaitSiteIronic(ctx context.Context, client *ironic.Client) error {
	defer d.progress.wait(forIronic, wait{})
	address := d.SiteIronic.URL.String()
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := client.Ready(ctx)
		if errors.Is(err, ironic.ErrRefused) {
			return struct{}{}, backoff.Permanent(err)
		} else if err != nil {
			d.progress.wait(forIronic, wait{For: fmt.Sprintf("the Ironic at %s (%s)", address, err)})
		}
		return struct{}{}, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(time.Second)), backoff.WithMaxElapsedTime(siteIronicTimeout))
	if err != nil {
		return fmt.Errorf("--ironic-url: %w", err)
	}
	return nil
}

// checkSameIronic keeps a site's Ironic from being left with hosts that then go to the cluster.
func (d *Daemon) checkSameIronic() error {
	state := d.journal.State()
	if state.SiteIronic == "" || state.IronicStopped || d.usesIronicAt(state.SiteIronic) {
		return nil
	}
	return fmt.Errorf("this install's nodes are in the Ironic at %s, and must be removed there: pass --ironic-url %[1]s",
		state.SiteIronic)
}

func (d *Daemon) usesIronicAt(address string) bool {
	return d.SiteIronic != nil && d.SiteIronic.URL.String() == address
}

// removeReplacedNodes clears a site's Ironic of the installs that --reinstall has set aside, and of nothing else.
func (d *Daemon) removeReplacedNodes(ctx context.Context) error {
	for i, install := range d.journal.State().Replaced.Installs {
		switch {
		case install.SiteIronic == "":
			continue
		case !d.usesIronicAt(install.SiteIronic):
			d.Log.Warn(fmt.Sprintf("the Ironic at %s may still have nodes of an earlier install, with the resource class %s: "+
				"delete them there", install.SiteIronic, ironic.ResourceClass(install.InstallID)))
			continue
		}
		if err := d.removeNodes(ctx, install.InstallID); err != nil {
			return err
		}
		if err := d.journal.Update(func(state *journal.State) { state.Replaced.Installs[i].SiteIronic = "" }); err != nil {
			return err
		}
	}
	return nil
}

func (d *Daemon) removeNodes(ctx context.Context, installID string) error {
	d.progress.wait(forIronic, wait{For: "the Ironic at " + d.SiteIronic.URL.String() + " to remove our nodes"})
	defer d.progress.wait(forIronic, wait{})
	if err := ironic.NewClient(*d.SiteIronic, installID).DiscardAll(ctx, siteIronicTimeout); err != nil {
		return fmt.Errorf("remove our nodes from the Ironic at %s: %w", d.SiteIronic.URL, err)
	}
	return nil
}

// stopIronicAndDHCP is step 5. It makes sure that nothing of ours knows the hosts any more, so that each host has
// one manager.
func (d *Daemon) stopIronicAndDHCP(ctx context.Context) error {
	if d.journal.State().IronicStopped {
		return nil
	}
	if err := d.releaseServers(ctx); err != nil {
		return err
	}
	if err := d.journal.Update(func(state *journal.State) { state.IronicStopped = true }); err != nil {
		return err
	}
	d.Log.Info("the hosts are deployed, and Ironic and DHCP have stopped")
	return nil
}

// releaseServers ends what this run or an earlier one has left running, and puts back the servers that aren't
// installed.
func (d *Daemon) releaseServers(ctx context.Context) error {
	if d.SiteIronic != nil {
		if err := d.removeNodes(ctx, d.journal.State().InstallID); err != nil {
			return err
		}
	}
	err := errors.Join(
		ironic.Discard(d.statePath(journal.IronicDir)),
		os.RemoveAll(d.statePath(journal.RegistryAuthFile)),
		dhcp.EndLeftover(d.statePath(journal.DHCPDir)),
	)
	if err != nil {
		return err
	}
	return d.fleet.PutBack(ctx)
}
