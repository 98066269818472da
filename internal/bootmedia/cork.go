package bootmedia

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"

	"golang.org/x/sys/unix"
)

type connKey struct{}

func rememberConn(ctx context.Context, c net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, c)
}

// corked makes a response's header leave in the first packet of its body. Left alone, net/http
// reads 512 bytes of the body and sends them ahead, at a cost that shows in a BMC's small ranges.
func corked(w http.ResponseWriter, r *http.Request) http.ResponseWriter {
	if c, ok := r.Context().Value(connKey{}).(*conn); ok {
		return corkedWriter{w, c}
	}
	return w
}

type corkedWriter struct {
	http.ResponseWriter
	conn *conn
}

func (w corkedWriter) ReadFrom(body io.Reader) (int64, error) {
	w.conn.bodyFollows = true
	err := http.NewResponseController(w.ResponseWriter).Flush()
	w.conn.bodyFollows = false
	if err != nil && !errors.Is(err, http.ErrNotSupported) {
		return 0, err
	}
	return io.Copy(w.ResponseWriter, body)
}

func (c *conn) Write(data []byte) (int, error) {
	queued := 0
	if c.bodyFollows {
		// Whatever this fails to queue, the ordinary write sends or reports.
		_ = c.socket.Control(func(fd uintptr) {
			n, _ := unix.SendmsgN(int(fd), data, nil, nil, unix.MSG_MORE|unix.MSG_NOSIGNAL)
			queued = max(n, 0)
		})
		if queued == len(data) {
			return queued, nil
		}
	}
	n, err := c.TCPConn.Write(data[queued:])
	return queued + n, err
}
