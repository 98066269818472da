package rig

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// ironicWrapper runs the real Ironic on another port, and leaves the port that
// the daemon chose in a file, for the proxy.
const ironicWrapper = `#!/bin/sh
here=$(dirname "$0")
sed -n '/^\[api\]/,/^\[/s/^port *= *//p' "$2" >"$here/port.new" && mv "$here/port.new" "$here/port"
exec "$here/real/ironic" "$@" --config-file "$here/moved.conf"
`

// interceptIronic puts IronicMiddleware between the daemon and each Ironic that it starts.
func (r *Rig) interceptIronic() error {
	bin := filepath.Join(r.Root, "intercept")
	err := errors.Join(
		os.Mkdir(bin, 0o755),
		os.Symlink(r.path, filepath.Join(bin, "real")),
		os.WriteFile(filepath.Join(bin, "ironic"), []byte(ironicWrapper), 0o755),
		os.WriteFile(filepath.Join(bin, "moved.conf"), fmt.Appendf(nil, "[api]\nport = %d\n", r.Ports.realIronic), 0o644),
	)
	r.path = bin + ":" + r.path

	quiet := log.New(io.Discard, "", 0)
	proxy := &httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) {
			request.Out.URL.Scheme, request.Out.URL.Host = "http", hostPort("127.0.0.1", r.Ports.realIronic)
		},
		Transport:    &http.Transport{DisableKeepAlives: true},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		ErrorLog:     quiet,
	}
	server := &http.Server{Handler: r.IronicMiddleware(proxy), ErrorLog: quiet}
	closed := make(chan struct{})
	r.onClose(func() {
		close(closed)
		_ = server.Close()
	})
	go followPort(filepath.Join(bin, "port"), server, closed)
	return err
}

// followPort keeps server listening on the port that a file names.
func followPort(file string, server *http.Server, closed <-chan struct{}) {
	var listener net.Listener
	for current := 0; ; {
		select {
		case <-closed:
			return
		case <-time.After(50 * time.Millisecond):
		}
		text, _ := os.ReadFile(file)
		port, err := strconv.Atoi(strings.TrimSpace(string(text)))
		if err != nil || port == current {
			continue
		}
		if listener != nil {
			_ = listener.Close()
		}
		if listener, err = net.Listen("tcp", hostPort("127.0.0.1", port)); err == nil {
			current = port
			go func(listener net.Listener) { _ = server.Serve(listener) }(listener)
		}
	}
}
