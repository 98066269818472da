package handoff

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// Progress hears how a hand-off goes. Its functions are called by the goroutine that called Apply, and may be nil.
type Progress struct {
	// Waiting completes the sentence "waiting for ...", each time that changes.
	Waiting func(what string)
	// HandedOff is called once for each host, when it is the cluster's.
	HandedOff func(host.ID)
	// Releasing is called before any spare is released. Its error stops the hand-off.
	Releasing func() error
}

// Apply gives the hosts to the cluster that kubeconfig names. Call it only once nothing else manages them.
// It waits for the cluster as long as ctx allows, and may be repeated or killed at any point.
// Any error but ctx's needs a person.
func (r *Records) Apply(ctx context.Context, kubeconfig string, progress Progress) error {
	return r.repeat(ctx, kubeconfig, progress, (*pass).run)
}

// AwaitCluster is the first step of Apply alone. It returns once the cluster answers, and has no record in the way.
func (r *Records) AwaitCluster(ctx context.Context, kubeconfig string, progress Progress) error {
	return r.repeat(ctx, kubeconfig, progress, (*pass).check)
}

// work is what a pass is to do.
type work func(*pass, context.Context) error

func (r *Records) repeat(ctx context.Context, kubeconfig string, progress Progress, do work) error {
	if err := CheckKubeconfig(kubeconfig); err != nil {
		return err
	}
	report := &reporter{progress: progress, handed: map[host.ID]bool{}}
	for _, h := range r.hosts() {
		report.redactor.Add(h.BMC.Password)
	}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		awaited, err := r.attempt(ctx, kubeconfig, report, do)
		if err == nil || ctx.Err() != nil {
			return struct{}{}, err
		}
		if awaited == "" {
			// A webhook may quote what it refuses.
			return struct{}{}, backoff.Permanent(errors.New(report.redactor.Redact(err.Error())))
		}
		report.waiting(awaited)
		return struct{}{}, err
	}, backoff.WithBackOff(newBackOff()), backoff.WithMaxElapsedTime(0))
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// attempt reads the kubeconfig afresh, so that replacing it ends a wait for credentials.
func (r *Records) attempt(
	ctx context.Context, kubeconfig string, report *reporter, do work,
) (awaited string, err error) {
	c, err := connect(kubeconfig)
	if err != nil {
		return "a usable " + err.Error(), err
	}
	defer c.close()
	report.redactor.Add(c.credentials...)
	if report.awaited == "" {
		report.waiting(c.awaitedAPI())
	}
	err = do(&pass{Records: r, client: c, report: report}, ctx)
	return c.awaited(err), err
}

// newBackOff stays short: the installer's own host records are a danger until we have paused them.
func newBackOff() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval: 50 * time.Millisecond,
		Multiplier:      1.5,
		MaxInterval:     3 * time.Second,
	}
}

// reporter passes on only what is new, without secrets.
type reporter struct {
	progress Progress
	redactor secret.Redactor
	awaited  string
	handed   map[host.ID]bool
}

func (r *reporter) waiting(what string) {
	if what != r.awaited && r.progress.Waiting != nil {
		r.progress.Waiting(r.redactor.Redact(what))
	}
	r.awaited = what
}

func (r *reporter) handedOff(id host.ID) {
	if !r.handed[id] && r.progress.HandedOff != nil {
		r.progress.HandedOff(id)
	}
	r.handed[id] = true
}
