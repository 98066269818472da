package bootmedia

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"time"
)

const (
	// idleTimeout is how long a client may idle or read nothing. A BMC mounts the ISO before the
	// server's firmware starts, and some never connect again if they are dropped meanwhile.
	idleTimeout = time.Hour
	// requestTimeout covers a TLS handshake and a request. A response has no limit but idleTimeout.
	requestTimeout = time.Minute
)

// Serve answers on listener until ctx ends, and then closes it and every connection.
// With a config it speaks TLS, and calls handshakeFailed, if that is not nil, for each handshake that fails.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, config *tls.Config,
	handshakeFailed func(peer netip.Addr, err error),
) error {
	server := &http.Server{
		Handler:        handler,
		ReadTimeout:    requestTimeout,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: 16 << 10,
		// Failed handshakes go to handshakeFailed, and the rest is clients that hang up.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	listener = sendfileListener{listener}
	if config != nil {
		listener = tls.NewListener(listener, config)
		server.ConnState = reportHandshakes(ctx, handshakeFailed)
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return errors.Join(err, server.Close())
	}
	return nil
}

// reportHandshakes asks a closed connection for the result of its handshake, which it remembers.
func reportHandshakes(ctx context.Context, failed func(netip.Addr, error)) func(net.Conn, http.ConnState) {
	return func(conn net.Conn, state http.ConnState) {
		secure, isTLS := conn.(*tls.Conn)
		peer, isTCP := conn.RemoteAddr().(*net.TCPAddr)
		if state != http.StateClosed || !isTLS || !isTCP || failed == nil || ctx.Err() != nil {
			return
		}
		if err := secure.Handshake(); err != nil {
			failed(peer.AddrPort().Addr().Unmap(), err)
		}
	}
}
