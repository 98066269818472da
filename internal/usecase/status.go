package usecase

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/metalstrap/metalstrap/internal/status"
)

const (
	// restartTime is how long a daemon must be unreachable before its last status is taken for the result.
	restartTime = 10 * time.Second
	// longSilence is more than a bootstrap VM usually takes to start its daemon.
	longSilence = 5 * time.Minute
)

// Status asks the daemon once. If none answers but one has ended here, it returns that one's last status along with
// the error. Otherwise the status that comes with an error has no phase.
func Status(ctx context.Context, target Target) (status.Status, error) {
	l, err := newLocator(target)
	if err != nil {
		return status.Status{}, err
	}
	current, err := l.status(ctx)
	if !errors.Is(err, status.ErrUnreachable) {
		return current, err
	}
	if l.vm != nil {
		return current, fmt.Errorf("%w. A new VM takes some minutes to boot: wait with --wait, or look with %s and %s",
			err, l.command("vm", "status"), l.command("vm", "log"))
	}
	if last, found := l.lastStatus(); found {
		return last, fmt.Errorf("%w. It ended at %s, with the status above", err, last.Now.Local().Format(time.DateTime))
	}
	return current, fmt.Errorf("%w. Start one with %s, or name it with --status-listen or --remote",
		err, l.command("serve"))
}

// Observer is told how an install goes, about once a second.
type Observer interface {
	Update(status.Status) error
	// Unreachable says why there is no status for now. After a long silence, advice says where to look.
	Unreachable(reason error, advice string)
}

// Wait follows the install until it comes to rest, and returns its status then. The error is nil only if this
// directory's install is done. It rides out a daemon that isn't up yet, or restarts.
// If the wait ends for another reason, the status has no phase.
func Wait(ctx context.Context, target Target, observer Observer) (status.Status, error) {
	l, err := newLocator(target)
	if err != nil {
		return status.Status{}, err
	}
	return follow(ctx, l, observer, true)
}

// Watch follows the install until ctx ends.
func Watch(ctx context.Context, target Target, observer Observer) error {
	l, err := newLocator(target)
	if err == nil {
		_, err = follow(ctx, l, observer, false)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// statusSource is where follow gets its news.
type statusSource interface {
	status(context.Context) (status.Status, error)
	lastStatus() (status.Status, bool)
	whereToLook() string
}

func follow(ctx context.Context, source statusSource, observer Observer, untilSettled bool) (status.Status, error) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	heard := time.Now()
	for {
		current, err := source.status(ctx)
		switch {
		case ctx.Err() != nil:
			return status.Status{}, fmt.Errorf("the install is not done, and the wait has ended: %w", context.Cause(ctx))
		case err == nil:
			heard = time.Now()
		case !errors.Is(err, status.ErrUnreachable):
			return status.Status{}, err
		case time.Since(heard) > restartTime:
			current, _ = source.lastStatus()
		}
		if settled, failure := current.Outcome(); settled && untilSettled {
			return current, failure
		}
		switch {
		case err == nil:
			if err := observer.Update(current); err != nil {
				return status.Status{}, err
			}
		case time.Since(heard) < longSilence:
			observer.Unreachable(err, "")
		default:
			observer.Unreachable(err, source.whereToLook())
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

func (l *locator) status(ctx context.Context) (status.Status, error) {
	endpoint, current, err := l.ask(ctx)
	// A daemon on this machine knows best how it is reached. For one elsewhere, that is how the user has just done it.
	if err == nil && (endpoint.Remote || current.Dir == "") {
		byInstall := current.ByInstall
		current.Invocation = l.Invocation()
		current.InVM, current.ByInstall = l.vm != nil, byInstall
	}
	return current, err
}

func (l *locator) whereToLook() string {
	const silence = "The daemon hasn't answered for five minutes. "
	const pull = "it pulls the release's images before it starts the daemon, " +
		"and stops there if it can't resolve or reach the registry"
	switch {
	case l.vm != nil:
		return fmt.Sprintf("%sLook at the VM's console with %s: %s. %s shows whether it runs, and its address.",
			silence, l.command("vm", "log"), pull, l.command("vm", "status"))
	case l.Remote != "" || l.ignitedAddress().IsValid():
		return fmt.Sprintf("%sLook at the bootstrap machine's console, or run 'journalctl -b' there: %s.", silence, pull)
	default:
		return fmt.Sprintf("%sSee whether %s is running, or 'systemctl status metalstrap' for the service. "+
			"Name a daemon on another machine with --remote.", silence, l.command("serve"))
	}
}

// command is a command for this install directory, set off by backticks as it may hold quotes of its own.
func (l *locator) command(words ...string) string {
	return "`" + status.Invocation{Dir: l.Dir}.Command(words...) + "`"
}
