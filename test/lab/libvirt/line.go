package libvirt

import (
	"encoding/binary"
	"io"
	"net"
	"sync/atomic"
)

// Line is a way to libvirtd that can be made to break.
type Line struct {
	URI string
	// left counts the replies until the one that is lost. At 0 the line is dead, and below it sound.
	left atomic.Int64
}

// NewLine returns a sound line.
func (h *Host) NewLine() *Line {
	listener, err := net.Listen("unix", h.Path("line"))
	h.must(err)
	h.t.Cleanup(func() { listener.Close() })
	line := &Line{URI: socketURI(h.Path("line"))}
	line.Mend()
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go line.relay(client, h.socket())
		}
	}()
	return line
}

// BreakAt loses the nth reply from now, after libvirtd has done what was asked, and all that would follow.
func (l *Line) BreakAt(n int) { l.left.Store(int64(n)) }

// Mend reports whether the line had broken.
func (l *Line) Mend() bool { return l.left.Swap(-1) == 0 }

func (l *Line) relay(client net.Conn, socket string) {
	defer client.Close()
	server, err := net.Dial("unix", socket)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(server, client)
		server.Close()
	}()
	// A packet begins with its length, program, version, procedure and type.
	header := make([]byte, 20)
	for l.left.Load() != 0 {
		if _, err := io.ReadFull(server, header); err != nil || isWorkReply(header) && l.left.Add(-1) == 0 {
			return
		}
		_, _ = client.Write(header)
		_, _ = io.CopyN(client, server, int64(binary.BigEndian.Uint32(header))-int64(len(header)))
	}
}

// isWorkReply leaves out the opening and closing of a connection.
func isWorkReply(header []byte) bool {
	const open, closing, listAuthentication, reply = 1, 2, 66, 1
	procedure := binary.BigEndian.Uint32(header[12:])
	isReply := binary.BigEndian.Uint32(header[16:]) == reply
	return isReply && procedure != open && procedure != closing && procedure != listAuthentication
}
