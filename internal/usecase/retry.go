package usecase

import (
	"context"
	"errors"

	"github.com/metalstrap/metalstrap/internal/status"
)

// Retry sends the install directory's config to the daemon with the request, whose own InstallConfig is ignored.
// It returns the hosts that the request applied to.
func Retry(
	ctx context.Context, target Target, request status.RetryRequest, say func(string),
) (status.RetryReply, error) {
	directory, err := Load(target.Dir, target.ConfigPath, say)
	if err != nil {
		return status.RetryReply{}, err
	}
	l, err := newLocator(target)
	if err != nil {
		return status.RetryReply{}, err
	}
	// The config holds every password, so it goes only to what answers like this cluster's daemon.
	endpoint, _, err := l.ask(ctx)
	if err != nil {
		return status.RetryReply{}, err
	}
	request.InstallConfig = directory.ConfigText.Reveal()
	reply, err := endpoint.Retry(ctx, request)
	if err != nil && !errors.Is(err, status.ErrUnreachable) {
		err = InputError{err}
	}
	return reply, err
}
