package site

import (
	"errors"
	"net/netip"
	"path/filepath"
	"slices"
	"testing"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/certs"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func TestAFailedHandshakeIsBlamedOnlyOnTheBMCThatMadeIt(t *testing.T) {
	ca, err := certs.Open(filepath.Join(t.TempDir(), "ca"))
	must.Succeed(t, err)
	var blamed []host.ID
	config := &installconfig.Config{APIVIPs: []netip.Addr{netip.MustParseAddr("127.0.0.1")}}
	config.Provisioning.Mode = installconfig.Disabled
	s, err := Open(t.Context(), Options{
		Addresses: NewAddresses(config, nil, netip.Addr{}), Config: config, Key: secret.Generate(), CA: ca, Log: zap.NewNop(),
		Report: func(attempt host.Attempt, _ host.Event) { blamed = append(blamed, attempt.Host) },
	})
	must.Succeed(t, err)
	defer s.Close()
	for id, address := range map[host.ID]string{"by-name": "localhost", "by-address": "127.0.0.9"} {
		offer := s.Offer(host.Host{ID: id, BMC: bmc.Access{Address: bmc.Address{Host: address}}}, 0)
		s.Admit(offer)
		s.resolveBMC(t.Context(), offer)
	}
	for _, peer := range []string{"127.0.0.77", "127.0.0.9", "127.0.0.1"} {
		s.reportFailedHandshake(netip.MustParseAddr(peer), errors.New("bad certificate"))
	}
	if !slices.Equal(blamed, []host.ID{"by-address", "by-name"}) {
		t.Errorf("blamed %v", blamed)
	}
}
