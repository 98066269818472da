package rig

import (
	"errors"
	"math/rand/v2"
	"net"
)

// Ports are the daemon's ports.
type Ports struct {
	Ironic, Media, MediaTLS, Status int
	// Spare is free for a test's own use.
	Spare int

	realIronic int
}

// reservePorts takes a block of ports below the kernel's ephemeral range.
// Holding the block's first port keeps other rigs out of it.
func (r *Rig) reservePorts() error {
	const first, blocks, size = 12000, 2000, 8
	for range 100 {
		base := first + size*rand.IntN(blocks)
		claim, err := net.Listen("tcp", hostPort("127.0.0.1", base))
		if err != nil {
			continue
		}
		r.onClose(func() { _ = claim.Close() })
		if allFree(base+1, base+size) {
			r.Ports = Ports{base + 1, base + 2, base + 3, base + 4, base + 5, base + 6}
			return nil
		}
	}
	return errors.New("no block of ports is free on 127.0.0.1")
}

func allFree(from, until int) bool {
	for port := from; port < until; port++ {
		listener, err := net.Listen("tcp", hostPort("127.0.0.1", port))
		if err != nil {
			return false
		}
		_ = listener.Close()
	}
	return true
}
