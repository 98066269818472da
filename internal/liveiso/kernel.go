package liveiso

import (
	"compress/gzip"
	"fmt"
	"io"
	"sync"

	"github.com/dustin/go-humanize"
)

// maxKernelSize is many times any real kernel, unpacked.
const maxKernelSize = 512 << 20

// Kernel is the ISO's kernel. That of aarch64 is stored gzipped, which iPXE cannot boot.
type Kernel struct {
	stored View
	// unpackedSize is 0 for a kernel that is not gzipped.
	unpackedSize int64
}

func readKernel(stored View) (Kernel, error) {
	magic := make([]byte, 2)
	if _, err := stored.ReadAt(magic, 0); err != nil || string(magic) != "\x1f\x8b" {
		return Kernel{stored: stored}, err
	}
	size, err := io.Copy(io.Discard, io.NewSectionReader(&unpacker{stored: stored}, 0, maxKernelSize))
	if err != nil {
		return Kernel{}, fmt.Errorf("unpack its kernel: %w", err)
	}
	if size == maxKernelSize {
		return Kernel{}, fmt.Errorf("its kernel unpacks to %s or more", humanize.IBytes(maxKernelSize))
	}
	return Kernel{stored, size}, nil
}

// Bootable is the kernel as a network boot needs it. Each download should take its own view.
func (k Kernel) Bootable() View {
	if k.unpackedSize == 0 {
		return k.stored
	}
	return Whole(&unpacker{stored: k.stored}, k.unpackedSize)
}

// unpacker gunzips in constant memory. A read that goes backwards starts over.
type unpacker struct {
	stored View

	mu       sync.Mutex
	stream   *gzip.Reader
	position int64
}

func (u *unpacker) ReadAt(buffer []byte, offset int64) (filled int, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.stream == nil || offset < u.position {
		u.position = 0
		if u.stream, err = gzip.NewReader(io.NewSectionReader(u.stored, 0, u.stored.Size())); err != nil {
			return 0, err
		}
		u.stream.Multistream(false) // a signature may follow
	}
	skipped, err := io.CopyN(io.Discard, u.stream, offset-u.position)
	// Not io.ReadFull, which would hide a stream that is cut short behind its own error.
	for err == nil && filled < len(buffer) {
		var n int
		n, err = u.stream.Read(buffer[filled:])
		filled += n
	}
	u.position += skipped + int64(filled)
	return filled, err
}
