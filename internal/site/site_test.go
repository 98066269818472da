package site

import (
	"context"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/must"
)

func TestTheWaitForTheVIPHasALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		watch := func(address string) error {
			addresses := Addresses{Advertised: []netip.Addr{netip.MustParseAddr(address)}}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			return (&Site{options: Options{Addresses: addresses, Changed: func() {}}}).watchAddresses(ctx, 10*time.Second)
		}
		must.Succeed(t, watch("127.0.0.5"))
		if watch("203.0.113.5") == nil {
			t.Error("it waited for an address that never came until it was stopped")
		}
	})
}
