package pxe

import (
	"context"
	"net"
	"net/url"

	"github.com/metalstrap/metalstrap/test/lab/coreos"
)

// BootOnLoopback starts at iPXE's first script, as loopback has no DHCP or TFTP. It needs no root.
func BootOnLoopback(ctx context.Context, scriptURL, mac string, uefi bool) (*coreos.Boot, error) {
	script, err := url.Parse(scriptURL)
	if err != nil {
		return nil, err
	}
	ipxe := &interpreter{mac: mac, uefi: uefi, fetch: func(ctx context.Context, address string) ([]byte, error) {
		return fetchHTTP(ctx, new(net.Dialer).DialContext, address)
	}}
	err = ipxe.chain(ctx, script)
	return ipxe.booted, err
}
