package imagecache

import (
	"context"
	"errors"
	"io"

	"golang.org/x/sync/errgroup"
)

const (
	// bufferSize is large enough to make system calls rare, and small enough to stay in the CPU's cache.
	bufferSize   = 256 << 10
	buffersAhead = 8
)

func copyUntilDone(ctx context.Context, to io.Writer, from io.Reader) (int64, error) {
	return io.CopyBuffer(to, contextReader{ctx, from}, make([]byte, bufferSize))
}

// copyAhead goes on reading while it writes. Unpacking can use only one core
// and sets the pace, so it must not also wait for the file.
func copyAhead(ctx context.Context, to io.Writer, from io.Reader) error {
	empty, filled := make(chan []byte, buffersAhead), make(chan []byte, buffersAhead)
	for range buffersAhead {
		empty <- make([]byte, bufferSize)
	}
	writing, ctx := errgroup.WithContext(ctx)
	writing.Go(func() error {
		for buffer := range filled {
			if _, err := to.Write(buffer); err != nil {
				return err
			}
			empty <- buffer[:bufferSize]
		}
		return nil
	})
	var readErr error
	for readErr == nil {
		select {
		case buffer := <-empty:
			buffer, readErr = fillBuffer(buffer, from)
			filled <- buffer
		case <-ctx.Done():
			readErr = ctx.Err()
		}
	}
	close(filled)
	if err := writing.Wait(); err != nil || errors.Is(readErr, io.EOF) {
		return err
	}
	return readErr
}

// fillBuffer differs from io.ReadFull in that a sound end and a truncated file give different errors.
func fillBuffer(buffer []byte, from io.Reader) (filled []byte, err error) {
	var size, n int
	for size < len(buffer) && err == nil {
		n, err = from.Read(buffer[size:])
		size += n
	}
	return buffer[:size], err
}

type contextReader struct {
	ctx    context.Context
	reader io.Reader
}

func (r contextReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.reader.Read(p)
}
