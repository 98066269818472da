package bootmedia

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/metalstrap/metalstrap/internal/liveiso"
)

// sendfileListener accepts connections that can send a view straight from the page cache.
type sendfileListener struct{ net.Listener }

func (l sendfileListener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	tcp, isTCP := accepted.(*net.TCPConn)
	if !isTCP {
		return accepted, err
	}
	socket, err := tcp.SyscallConn()
	if err != nil {
		return tcp, nil
	}
	// The kernel drops a peer that takes nothing for this long, so no write needs a deadline.
	_ = socket.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(idleTimeout.Milliseconds()))
	})
	return &conn{TCPConn: tcp, socket: socket}, nil
}

// conn adds to net.TCPConn a sendfile that takes an offset, so that all downloads share one open file.
type conn struct {
	*net.TCPConn
	socket syscall.RawConn
}

// ReadFrom is how net/http hands over a body.
func (c *conn) ReadFrom(source io.Reader) (int64, error) {
	if limited, ok := source.(*io.LimitedReader); ok {
		if body, ok := limited.R.(*transfer); ok {
			start := body.position
			err := c.sendView(body, limited.N)
			limited.N -= body.position - start
			return body.position - start, err
		}
	}
	return c.TCPConn.ReadFrom(source)
}

func (c *conn) sendView(body *transfer, size int64) (err error) {
	for _, piece := range body.view.Slice(body.position, size) {
		if file, onDisk := piece.Source.(*os.File); onDisk {
			err = c.sendFile(body, file, piece)
		} else {
			_, err = io.CopyN(c.TCPConn, body, piece.Size)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) sendFile(body *transfer, file *os.File, piece liveiso.Piece) error {
	source, err := file.SyscallConn()
	if err != nil {
		return err
	}
	for offset, end := piece.Offset, piece.Offset+piece.Size; offset < end; {
		sent, err := c.sendOnce(source, offset, end-offset)
		if err == nil && sent == 0 {
			err = io.ErrUnexpectedEOF // the file has shrunk
		}
		if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, unix.EIO) {
			body.failure = err
		}
		if err != nil {
			return err
		}
		offset += sent
		body.advance(sent)
	}
	return nil
}

// sendOnce waits for room in the socket, and fills it.
func (c *conn) sendOnce(source syscall.RawConn, offset, size int64) (int64, error) {
	var sent int
	var sendErr, fileErr error
	socketErr := c.socket.Write(func(socket uintptr) (done bool) {
		fileErr = source.Control(func(file uintptr) {
			for sendErr = unix.EINTR; errors.Is(sendErr, unix.EINTR); {
				sent, sendErr = unix.Sendfile(int(socket), int(file), &offset, int(size))
			}
		})
		return fileErr != nil || !errors.Is(sendErr, unix.EAGAIN)
	})
	return int64(sent), errors.Join(socketErr, fileErr, sendErr)
}
