package bootstrapvm

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/digitalocean/go-libvirt"
)

const (
	connectTimeout = 30 * time.Second
	// modularSocket is where a host with a daemon for each driver, as RHEL 9, listens.
	modularSocket = "/var/run/libvirt/virtqemud-sock"
)

// hypervisor is a connection to libvirt.
type hypervisor struct{ *libvirt.Libvirt }

// ask calls work with a connection of its own.
func ask[T any](ctx context.Context, uri string, work func(hypervisor) (T, error)) (T, error) {
	connecting, cancel := context.WithTimeoutCause(ctx, connectTimeout, fmt.Errorf("no answer in %s", connectTimeout))
	defer cancel()
	h, err := abandonable(connecting, func() (hypervisor, error) { return connect(uri) })
	if err != nil {
		var none T
		return none, fmt.Errorf("connect to libvirt at %s: %w", Redacted(uri), err)
	}
	defer func() { go h.Disconnect() }() //nolint:errcheck // a libvirt that hangs is not waited for
	return abandonable(ctx, func() (T, error) { return work(h) })
}

// tell is ask for work that has no result.
func tell(ctx context.Context, uri string, work func(hypervisor) error) error {
	_, err := ask(ctx, uri, func(h hypervisor) (struct{}, error) { return struct{}{}, work(h) })
	return err
}

// abandonable stops waiting for work when ctx ends, as go-libvirt's calls take no context.
func abandonable[T any](ctx context.Context, work func() (T, error)) (value T, err error) {
	type result struct {
		value T
		err   error
	}
	if ctx.Err() != nil {
		return value, context.Cause(ctx)
	}
	done := make(chan result, 1)
	go func() {
		value, err := work()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}

func connect(uri string) (hypervisor, error) {
	parsed, err := url.Parse(uri)
	if err != nil {
		return hypervisor{}, errors.New("it is not a URI")
	}
	connection, err := libvirt.ConnectToURI(parsed)
	if err == nil {
		return hypervisor{connection}, nil
	}
	if query := parsed.Query(); !query.Has("socket") && strings.Contains(err.Error(), "libvirt-sock") {
		query.Set("socket", modularSocket)
		parsed.RawQuery = query.Encode()
		connection, modularErr := libvirt.ConnectToURI(parsed)
		if modularErr == nil {
			return hypervisor{connection}, nil
		}
		err = fmt.Errorf("%w; %w", err, modularErr)
	}
	return hypervisor{}, fmt.Errorf("%w%s", err, connectAdvice(err.Error()))
}

// connectAdvice goes by the text, as the SSH library's errors have no types.
func connectAdvice(problem string) string {
	switch has := func(part string) bool { return strings.Contains(problem, part) }; {
	case has("knownhosts") || has("known_hosts"):
		return ". Add all of the host's keys to ~/.ssh/known_hosts ('ssh-keyscan HOST' prints them), " +
			"once you have checked them"
	case has("unable to authenticate"):
		return ". Load a key into ssh-agent, or name one with ?keyfile= in libvirtURI; ~/.ssh/config is not read"
	case has("permission denied") || has("authentication"):
		return ". Run as root, or as a member of the group libvirt"
	case has("no such file") || has("libvirt socket") || has("dial unix"):
		return ". Start libvirtd there, or virtqemud and virtstoraged"
	}
	return ""
}

// Redacted is a libvirt URI without its password.
func Redacted(uri string) string {
	parsed, err := url.Parse(uri)
	if err != nil {
		return "libvirtURI"
	}
	return parsed.Redacted()
}

func hasCode(err error, codes ...libvirt.ErrorNumber) bool {
	reply, ok := errors.AsType[libvirt.Error](err)
	return ok && slices.Contains(codes, libvirt.ErrorNumber(reply.Code))
}
