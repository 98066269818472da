package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"syscall"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/metalstrap/metalstrap/internal/reach"
	"github.com/metalstrap/metalstrap/internal/status"
)

// listen binds the port on each address, until ctx ends.
func listen(ctx context.Context, port uint16, addresses []netip.Addr) ([]net.Listener, error) {
	var listeners []net.Listener
	for _, address := range addresses {
		listener, err := reach.Listen(ctx, netip.AddrPortFrom(address, port))
		if err != nil {
			return nil, explainListen(err)
		}
		context.AfterFunc(ctx, func() { listener.Close() })
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

func explainListen(err error) error {
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%w; stop the program that has the port, such as the stock Ironic or another metalstrap", err)
	}
	return err
}

// serveAPI answers small requests until ctx ends, and then drops every connection.
func (d *Daemon) serveAPI(ctx context.Context, listener net.Listener, handler http.Handler, config *tls.Config) error {
	errorLog, _ := zap.NewStdLogAt(d.Log, zap.DebugLevel)
	server := &http.Server{
		Handler: handler, ErrorLog: errorLog, MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 20 * time.Second, ReadTimeout: 2 * time.Minute, WriteTimeout: 10 * time.Minute, IdleTimeout: time.Minute,
	}
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case err := <-ended:
		if ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
	}
	// A reply that is on its way, such as that to the retry which finished the work, gets a moment.
	grace, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	_ = server.Shutdown(grace)
	_ = server.Close()
	_ = listener.Close()
	return nil
}

func (d *Daemon) serveStatus(ctx context.Context, group *errgroup.Group, credentials status.Credentials) error {
	handler := status.NewHandler(d, credentials.Token)
	local, err := net.Listen("tcp", d.StatusListen)
	if err != nil {
		return explainListen(err)
	}
	group.Go(func() error { return d.serveAPI(ctx, local, handler, nil) })
	d.Log.Info("status is at http://" + local.Addr().String() + "/")
	if d.RemoteStatusListen == "" {
		return nil
	}
	remote, err := net.Listen("tcp", d.RemoteStatusListen)
	if err != nil {
		return explainListen(err)
	}
	guarded := status.RequireToken(credentials.Token, handler)
	group.Go(func() error { return d.serveAPI(ctx, remote, guarded, credentials.Authority.ServerConfig()) })
	return nil
}
