package usecase

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/metalstrap/metalstrap/internal/installer"
	"github.com/metalstrap/metalstrap/internal/status"
)

// longestSilence is ample for a VM that pulls the release's images over a slow line before it starts its daemon.
const longestSilence = time.Hour

var errHandedOff = errors.New("the hosts are handed off")

// hostsWatcher passes each status on, and ends the watch when the hosts are handed off or have waited too long.
// Unlike 'status --wait' it outlasts a blocked host, so that a retry from another terminal lets the install go on.
type hostsWatcher struct {
	display        InstallDisplay
	blockedTimeout time.Duration
	stop           context.CancelCauseFunc

	last status.Status
	// heard is when the daemon last answered, and blockedSince is zero unless a person is needed.
	heard, blockedSince time.Time
}

func (w *hostsWatcher) Update(current status.Status) error {
	w.last, w.heard = current, time.Now()
	settled, failure := current.Outcome()
	if settled && failure == nil {
		return errHandedOff
	}
	notice := "The install needs you, and waits for up to %s. Once you have retried, from another terminal, it goes on."
	if failure == nil && current.Diagnosis != "" {
		// The daemon would try a dead mirror or API for ever.
		failure, notice = errors.New(current.Diagnosis), "The install is held up, and waits for up to %s for that to pass."
	}
	if err := w.display.Update(current); err != nil {
		return err
	}
	switch {
	case failure == nil:
		w.blockedSince = time.Time{}
		return nil
	case w.blockedSince.IsZero() && w.blockedTimeout > 0:
		w.blockedSince = time.Now()
		w.display.Say(fmt.Sprintf(notice, w.blockedTimeout))
		return nil
	case time.Since(w.blockedSince) < w.blockedTimeout:
		return nil
	default:
		return fmt.Errorf("the install can't go on, and --blocked-timeout %s has passed: %w", w.blockedTimeout, failure)
	}
}

func (w *hostsWatcher) Unreachable(reason error, advice string) {
	w.display.Unreachable(reason, advice)
	if time.Since(w.heard) > longestSilence {
		w.stop(fmt.Errorf("%w, and has been for an hour. %s", reason, advice))
	}
}

// watchHosts returns the last status that it got, which has no phase if it got none.
func watchHosts(
	ctx context.Context, source statusSource, display InstallDisplay, blockedTimeout time.Duration,
) (status.Status, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	watcher := &hostsWatcher{display: display, blockedTimeout: blockedTimeout, stop: stop, heard: time.Now()}
	_, err := follow(ctx, source, watcher, false)
	switch {
	case errors.Is(err, errHandedOff):
		err = nil
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	return watcher.last, err
}

func (in *installation) followHosts(ctx context.Context) error {
	l, err := newLocator(Target{Dir: in.Dir, ConfigPath: in.ConfigPath})
	if err != nil {
		return err
	}
	// A variable may name another state folder, but the VM's is always the directory's own.
	l.folder = in.folder
	return in.stage(StageHosts, func() error {
		last, err := watchHosts(ctx, l, in.Display, in.BlockedTimeout)
		if last.Phase != "" {
			err = errors.Join(err, in.Display.Settled(last))
		}
		if err != nil {
			return in.afterFailedWait(ctx, err, "The bootstrap VM is kept, and goes on trying. Fix the cause, which `"+
				in.invocation.Command("status")+"` shows with its fix")
		}
		in.record.belongTo(last.InstallID)
		return nil
	})
}

func (in *installation) waitForBootstrap(ctx context.Context) error {
	if in.record.isDone(StageBootstrap) {
		return nil
	}
	program, err := in.program()
	if err != nil {
		return err
	}
	return in.stage(StageBootstrap, func() error {
		if err := program.WaitForBootstrap(ctx, in.Dir); err != nil {
			return in.afterFailedWait(ctx, err, in.bootstrapAdvice(ctx, program))
		}
		return nil
	})
}

func (in *installation) bootstrapAdvice(ctx context.Context, program installer.Program) string {
	const consoles = "Look at the masters' consoles"
	vm, err := VMStatus(ctx, in.Dir)
	if err != nil {
		return consoles
	}
	advice := "The bootstrap VM is kept, as the cluster can't form without it. " + consoles +
		", and at the VM's with `" + status.Invocation{Dir: in.Dir}.Command("vm", "log") + "`"
	if len(vm.Addresses) == 0 {
		return advice
	}
	// The installer made no VM, and so doesn't know its address.
	gather := []string{program.Path, "gather", "bootstrap", "--dir", in.Dir, "--bootstrap", vm.Addresses[0].String()}
	return advice + ". `" + shellescape.QuoteCommand(gather) + "` collects the logs of the cluster's own services"
}

func (in *installation) waitForCluster(ctx context.Context) error {
	program, err := in.program()
	if err != nil {
		return err
	}
	return in.stage(StageCluster, func() (err error) {
		if in.record.ConsoleURL, err = program.WaitForCluster(ctx, in.Dir); err != nil {
			kubeconfig := filepath.Join(in.Dir, installer.KubeconfigFile)
			operators := shellescape.QuoteCommand([]string{"oc", "--kubeconfig", kubeconfig, "get", "clusteroperators"})
			return in.afterFailedWait(ctx, err, "The control plane runs by itself now. `"+operators+
				"` shows what is not ready; workers that are slow to join are the usual cause")
		}
		return nil
	})
}

// afterFailedWait writes a support bundle while the daemon still has its logs, and says what to do.
func (in *installation) afterFailedWait(ctx context.Context, failure error, advice string) error {
	if ctx.Err() != nil {
		return failure
	}
	options := GatherOptions{Target: in.target(), Version: in.Version, Say: in.Display.Say}
	options.StateDir, options.Output = string(in.folder), datedPath(in.Dir, "metalstrap-bundle", ".tar.gz")
	bundle, err := Gather(ctx, options)
	if err != nil {
		bundle = "missing, as it can't be written: " + err.Error()
	}
	return fmt.Errorf("%w\n%s.\nThe support bundle is %s\nTo wait again, with nothing repeated: %s",
		failure, advice, bundle, in.invocation.Command("install"))
}
