package imagecache

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"path"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// ErrNoMember says that a sound archive lacks the file that was wanted.
var ErrNoMember = errors.New("the archive doesn't hold the file")

// packing is a way to compress, named by the bytes that its files start with.
type packing string

const (
	notPacked  packing = ""
	gzipPacked packing = "\x1f\x8b\x08"
	xzPacked   packing = "\xfd7zXZ\x00"
	zstdPacked packing = "\x28\xb5\x2f\xfd"

	magicLength = len(xzPacked)
)

func packingOf(start []byte) packing {
	for _, p := range []packing{gzipPacked, xzPacked, zstdPacked} {
		if bytes.HasPrefix(start, []byte(p)) {
			return p
		}
	}
	return notPacked
}

func (p packing) extract(ctx context.Context, to io.Writer, from io.Reader, member string) error {
	unpacked, err := p.open(bufio.NewReaderSize(from, bufferSize))
	if err != nil {
		return err
	}
	defer unpacked.Close()
	var content io.Reader = contextReader{ctx, unpacked}
	if member != "" {
		if content, err = findMember(content, member); err != nil {
			return err
		}
	}
	return copyAhead(ctx, to, content)
}

func (p packing) open(packed io.Reader) (io.ReadCloser, error) {
	switch p {
	case gzipPacked:
		return gzip.NewReader(packed)
	case xzPacked:
		reader, err := xz.NewReader(packed)
		return io.NopCloser(reader), err
	case zstdPacked:
		decoder, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	default:
		return io.NopCloser(packed), nil
	}
}

func findMember(from io.Reader, name string) (io.Reader, error) {
	archive := tar.NewReader(from)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil, ErrNoMember
		} else if err != nil {
			return nil, err
		}
		if header.Typeflag == tar.TypeReg && path.Join("/", header.Name) == path.Join("/", name) {
			return archive, nil
		}
	}
}
