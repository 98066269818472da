package bootmedia

import (
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// largeSendBuffer, which Linux doubles, wakes the server less often in a fast download.
	// It holds references into the page cache, not copies.
	largeSendBuffer = 4 << 20
	// fastStart is what a peer must take in its first second to get it. A slow BMC keeps a small
	// buffer, so that what has been sent stays a true sign of what it has read.
	fastStart = 8 << 20
)

// noteSent is told how much of a piece was sent, and since when.
func (c *conn) noteSent(size int64, since time.Time) {
	if c.enlarged || size < fastStart || time.Since(since) > time.Second {
		return
	}
	c.enlarged = true
	// Asking for more than the limit gets the limit, which may be less than Linux picks unasked.
	text, _ := os.ReadFile("/proc/sys/net/core/wmem_max")
	option := unix.SO_SNDBUFFORCE // needs CAP_NET_ADMIN, and changes nothing without
	if limit, _ := strconv.Atoi(strings.TrimSpace(string(text))); limit >= largeSendBuffer {
		option = unix.SO_SNDBUF
	}
	c.setOption(unix.SOL_SOCKET, option, largeSendBuffer)
}

// setOption is for tuning, which a connection works without.
func (c *conn) setOption(level, option, value int) {
	_ = c.socket.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), level, option, value) })
}
