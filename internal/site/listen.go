package site

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"syscall"
	"time"
)

// Listen binds the address whether or not this machine holds it, as the VIP comes and goes.
func Listen(ctx context.Context, address netip.AddrPort) (net.Listener, error) {
	config := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) error {
		var optionErr error
		controlErr := socket.Control(func(fd uintptr) {
			optionErr = syscall.SetsockoptInt(int(fd), syscall.SOL_IP, syscall.IP_FREEBIND, 1)
		})
		return errors.Join(controlErr, optionErr)
	}}
	return config.Listen(ctx, "tcp", address.String())
}

// ExplainListen adds the fix to the error of a port that is taken.
func ExplainListen(err error) error {
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%w; stop the program that has the port, such as the stock Ironic or another metalstrap", err)
	}
	return err
}

// listenOnAll returns the listeners that it has opened even when it fails.
func listenOnAll(ctx context.Context, port uint16, addresses []netip.Addr) ([]net.Listener, error) {
	var listeners []net.Listener
	for _, address := range addresses {
		listener, err := Listen(ctx, netip.AddrPortFrom(address, port))
		if err != nil {
			return listeners, ExplainListen(err)
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

// ServeAPI answers small requests until ctx ends. Replies that are on their way then get the grace,
// after which every connection is dropped. With a config it speaks TLS.
func ServeAPI(
	ctx context.Context, listener net.Listener, handler http.Handler, config *tls.Config, grace time.Duration,
) error {
	server := &http.Server{
		Handler:           handler,
		MaxHeaderBytes:    64 << 10,
		ReadHeaderTimeout: 20 * time.Second,
		ReadTimeout:       2 * time.Minute,
		WriteTimeout:      10 * time.Minute,
		IdleTimeout:       time.Minute,
		// It would only tell of failed handshakes, which keepalived causes every second.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	defer listener.Close()
	defer server.Close()
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	graceful, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	_ = server.Shutdown(graceful)
	return nil
}

// heldAddresses returns those that this machine holds now.
func heldAddresses() []netip.Addr {
	var addresses []netip.Addr
	held, _ := net.InterfaceAddrs()
	for _, candidate := range held {
		if prefix, err := netip.ParsePrefix(candidate.String()); err == nil {
			addresses = append(addresses, prefix.Addr())
		}
	}
	return addresses
}

func loopbacks() []netip.Addr {
	addresses := []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})}
	if trial, err := net.Listen("tcp6", "[::1]:0"); err == nil {
		trial.Close()
		addresses = append(addresses, netip.IPv6Loopback())
	}
	return addresses
}
