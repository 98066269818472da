package pxe

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/pin/tftp/v3"
)

// Fetch downloads a tftp:// or http:// URL through the NIC's namespace.
func (n NIC) Fetch(ctx context.Context, address string) ([]byte, error) {
	target, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	if err := n.awaitRoute(ctx, target.Hostname()); err != nil {
		return nil, err
	}
	switch target.Scheme {
	case "tftp":
		return n.fetchTFTP(target)
	case "http":
		return fetchHTTP(ctx, n.Namespace.DialContext, address)
	}
	return nil, fmt.Errorf("%s: the usual builds of iPXE speak only TFTP and HTTP", address)
}

// awaitRoute gives a router advertisement time to arrive.
func (n NIC) awaitRoute(ctx context.Context, host string) error {
	conn, err := backoff.Retry(ctx, func() (net.Conn, error) {
		conn, err := n.Namespace.DialContext(ctx, "udp", net.JoinHostPort(host, "9"))
		if !n.IPv6 {
			err = backoff.Permanent(err)
		}
		return conn, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(50*time.Millisecond)), backoff.WithMaxElapsedTime(time.Minute))
	if err != nil {
		return err
	}
	return conn.Close()
}

func (n NIC) fetchTFTP(target *url.URL) ([]byte, error) {
	var content bytes.Buffer
	err := n.Namespace.Do(func() error {
		client, err := tftp.NewClient(net.JoinHostPort(target.Hostname(), "69"))
		if err != nil {
			return err
		}
		client.SetBlockSize(1024)
		transfer, err := client.Receive(strings.TrimPrefix(target.Path, "/"), "octet")
		if err == nil {
			_, err = transfer.WriteTo(&content)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", target, err)
	}
	return content.Bytes(), nil
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

func fetchHTTP(ctx context.Context, dial dialFunc, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	client := http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true, DisableCompression: true}}
	reply, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", address, reply.Status)
	}
	return io.ReadAll(reply.Body)
}
