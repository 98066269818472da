package preflight

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
)

// Logins lets hosts that share a BMC account share one try of its password,
// since a few wrong ones in a row lock the account. The zero value is ready.
type Logins struct {
	accounts sync.Map
}

type accountKey struct{ controller, username, password string }

type account struct {
	// turn holds a token while someone tries the password. It guards the other fields.
	turn     chan struct{}
	answered time.Time
	refusal  error
}

// try calls login, unless the BMC has refused the same password since the given time.
func (l *Logins) try(ctx context.Context, access bmc.Access, since time.Time, login func() error) error {
	if l == nil {
		return login()
	}
	key := accountKey{access.Address.Controller(), access.Username, access.Password.Reveal()}
	stored, _ := l.accounts.LoadOrStore(key, &account{turn: make(chan struct{}, 1)})
	a := stored.(*account)
	select {
	case a.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if a.answered.Before(since) {
		defer func() { <-a.turn }()
		err := login()
		if f, ok := errors.AsType[*failure](err); err == nil || ok && f.cause == Credentials {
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
