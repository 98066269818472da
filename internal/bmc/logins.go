package bmc

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Logins lets calls that share a BMC account share one try of its password,
// since a few wrong ones in a row lock the account. The zero value is ready.
type Logins struct {
	accounts sync.Map
}

type accountKey struct{ controller, username, password string }

// account is what is known of one password on one BMC.
type account struct {
	// acceptsBasicAuth is set while the BMC is known to take the password with each request.
	acceptsBasicAuth atomic.Bool
	// turn holds a token while someone tries the password. It guards the fields below.
	turn     chan struct{}
	answered time.Time
	refusal  error
}

// account returns one that nobody else shares if l is nil.
func (l *Logins) account(access Access) *account {
	fresh := &account{turn: make(chan struct{}, 1)}
	if l == nil {
		return fresh
	}
	key := accountKey{access.Address.Controller(), access.Username, access.Password.Reveal()}
	stored, _ := l.accounts.LoadOrStore(key, fresh)
	return stored.(*account)
}

// try calls login, unless the BMC has refused the same password since the given time.
func (a *account) try(ctx context.Context, since time.Time, login func() error) error {
	select {
	case a.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if a.answered.Before(since) {
		defer func() { <-a.turn }()
		err := login()
		if err == nil || hasCause(err, Credentials) {
			a.answered, a.refusal = time.Now(), err
		}
		return err
	}
	refusal := a.refusal
	<-a.turn
	if refusal != nil {
		return refusal
	}
	return login()
}
