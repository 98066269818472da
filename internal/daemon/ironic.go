package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/metalstrap/metalstrap/internal/clock"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/provision"
	"github.com/metalstrap/metalstrap/internal/reach"
)

// connectIronic prepares the site's client, and our own Ironic unless the user named one.
func (d *Daemon) connectIronic(s *site) (err error) {
	s.image = d.newIronicImage(s.fetcher)
	endpoint := d.SiteIronic
	if endpoint == nil {
		if s.launcher, err = ironic.FindLauncher(); err != nil {
			return err
		}
		first := s.addresses.Advertised[0]
		s.service, err = ironic.NewService(ironic.Settings{
			Dir: d.statePath(journal.IronicDir), AgentLogs: d.statePath(journal.AgentLogsDir), BMCAuthority: d.currentConfig().BMCVerifyCA,
			InstallID: d.journal.State().InstallID, PublicURL: reach.URL("https", first, d.IronicPort), MediaURL: reach.URL("http", first, d.MediaPort),
			Report: d.showWait,
		})
		if err != nil {
			return err
		}
		endpoint = new(s.service.Endpoint())
	}
	d.redactor.Add(endpoint.Password)
	s.ironic = ironic.NewClient(*endpoint, d.journal.State().InstallID)
	s.gateway = ironic.NewGateway(s.ironic, d.key)
	return nil
}

func (d *Daemon) runIronic(ctx context.Context, s *site) (err error) {
	if s.service == nil {
		return d.awaitSiteIronic(ctx, s.ironic)
	}
	launcher := s.launcher
	if launcher.NeedsImage() {
		if launcher.Image, err = s.image.Pull(ctx); err != nil {
			return err
		}
	}
	d.Log.Info("starting Ironic: " + launcher.String())
	if err := s.service.Run(ctx, launcher, d.childLog(journal.IronicLog), d.Log); err != nil {
		return fmt.Errorf("%w; its log is %s", err, d.statePath(journal.IronicLog))
	}
	return nil
}

func (d *Daemon) newIronicImage(source ironic.ImageSource) *ironic.Image {
	options := ironic.ImageOptions{Source: source, Dir: d.statePath(journal.IronicImageDir), Report: d.showWait, Log: d.Log}
	if !d.ExitWhenDone {
		options.RetryFor = ironic.PullTimeout
	}
	return ironic.NewImage(options)
}

func (d *Daemon) showWait(wait ironic.Wait) {
	d.progress.wait(wait.For)
	d.progress.diagnose(wait.Problem)
}

// awaitSiteIronic fails on a refusal, such as of our password. An Ironic that is away may come back.
func (d *Daemon) awaitSiteIronic(ctx context.Context, client *ironic.Client) error {
	defer d.progress.wait("")
	for ctx.Err() == nil {
		err := client.Ready(ctx)
		if err == nil {
			return d.journal.Update(func(state *journal.State) { state.SiteIronic = d.SiteIronic.URL.String() })
		} else if errors.Is(err, ironic.ErrRefused) {
			return fmt.Errorf("--ironic-url: %w", err)
		}
		d.progress.wait(fmt.Sprintf("the Ironic at %s (%s)", d.SiteIronic.URL, err))
		_ = clock.Sleep(ctx, time.Second)
	}
	return nil
}

// checkSameIronic keeps a site's Ironic from being left with hosts that then go to the cluster.
func (d *Daemon) checkSameIronic() error {
	state := d.journal.State()
	if state.SiteIronic == "" || state.LetGo || d.SiteIronic != nil && d.SiteIronic.URL.String() == state.SiteIronic {
		return nil
	}
	return fmt.Errorf("this install's nodes are in the Ironic at %s, which must let go of them: pass --ironic-url %[1]s", state.SiteIronic)
}

// leaveIronic makes sure that no Ironic knows the hosts any more.
func (d *Daemon) leaveIronic(ctx context.Context) error {
	if d.SiteIronic != nil {
		d.progress.wait("the Ironic at " + d.SiteIronic.URL.String() + " to let go of the hosts")
		if err := provision.RemoveNodes(ctx, ironic.NewClient(*d.SiteIronic, d.journal.State().InstallID)); err != nil {
			return err
		}
	}
	// The first release kept the pull secret in a file for podman.
	return errors.Join(ironic.Discard(d.statePath(journal.IronicDir)), os.RemoveAll(d.statePath(journal.RegistryAuthFile)))
}
