package imagecache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sync/errgroup"
)

// Want says which bytes are wanted. A sum that is empty isn't checked.
type Want struct {
	// SHA256 is that of the bytes as they arrive.
	SHA256 string
	// Unpack keeps what is inside a gzip, xz or zstd file. Any other is kept as it is.
	Unpack bool
	// Member keeps only that file of a tar archive.
	Member string
	// UnpackedSHA256 is that of what is kept.
	UnpackedSHA256 string
}

// ErrMismatch says that what arrived is not what was wanted.
var ErrMismatch = errors.New("checksum mismatch")

// reception is one file on its way into the cache.
type reception struct {
	Want
	arrived, kept       *growingFile
	arrivedSum, keptSum string
	unpackErr           error
}

// filler appends the bytes that a file lacks.
type filler func(context.Context, *growingFile) error

// receive checks and publishes what fill appends to partial/NAME, which the caller has locked.
// If fill fails, what came stays there for the next try.
func (c *Cache) receive(ctx context.Context, name string, r *reception, fill filler) (file File, err error) {
	path := c.path(partialFolder, name)
	if r.arrived, err = openGrowing(path); err != nil {
		return File{}, c.explain(err)
	}
	defer r.arrived.file.Close()
	defer os.Remove(path + ".unpacked")

	err = r.run(ctx, fill)
	if r.kept != r.arrived {
		defer r.kept.file.Close()
	}
	// A disk that we filled gets its space back, as the journal may be on it too.
	filledDisk := isDiskFull(err) && !errors.Is(err, errNoRoom)
	if err != nil && !filledDisk && r.arrived.length() > 0 {
		return File{}, c.explain(err)
	}
	defer os.Remove(path)
	if err == nil {
		err = r.check()
	}
	if err == nil {
		file, err = c.publish(r.kept, r.keptSum)
	}
	return file, c.explain(err)
}

func (r *reception) run(ctx context.Context, fill filler) error {
	r.kept = r.arrived
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.arrived.finish(fill(ctx, r.arrived)) })

	magic := make([]byte, magicLength)
	_, _ = io.ReadFull(&follower{growingFile: r.arrived}, magic)
	packing := packingOf(magic)
	asItIs := r.Member == "" && (!r.Unpack || packing == notPacked)
	if !asItIs {
		group.Go(func() error { return r.unpack(ctx, packing) })
	}
	group.Go(func() (err error) {
		r.arrivedSum, err = r.arrived.sum(ctx, asItIs)
		return err
	})
	err := group.Wait()
	if asItIs {
		r.keptSum = r.arrivedSum
	}
	return err
}

// unpack fails only for the disk's faults, or when cancelled. A fault in the data is left to the checksum, whose
// error says more.
func (r *reception) unpack(ctx context.Context, packing packing) error {
	path := r.arrived.file.Name() + ".unpacked"
	_ = os.Remove(path)
	kept, err := openGrowing(path)
	if err != nil {
		return err
	}
	r.kept = kept
	var hashing errgroup.Group
	hashing.Go(func() (err error) {
		r.keptSum, err = kept.sum(ctx, true)
		return err
	})
	r.unpackErr = packing.extract(ctx, kept, &follower{growingFile: r.arrived}, r.Member)
	_ = kept.finish(nil)
	if err := hashing.Wait(); !IsLocal(r.unpackErr) {
		return cmp.Or(err, ctx.Err())
	}
	return r.unpackErr
}

func (r *reception) check() error {
	switch {
	case r.SHA256 != "" && r.arrivedSum != r.SHA256:
		return fmt.Errorf("%w: expected SHA-256 %s, but the %d bytes received have %s",
			ErrMismatch, r.SHA256, r.arrived.length(), r.arrivedSum)
	case r.unpackErr != nil && r.SHA256 == "":
		return fmt.Errorf("%w: it can't be unpacked: %w", ErrMismatch, r.unpackErr)
	case r.unpackErr != nil:
		return Permanent(fmt.Errorf("unpack: %w", r.unpackErr))
	case r.UnpackedSHA256 == "" || r.keptSum == r.UnpackedSHA256:
		return nil
	case r.arrivedSum == r.UnpackedSHA256:
		return fmt.Errorf("%w: %s is the SHA-256 of the packed file, "+
			"but that of the unpacked image is needed, which is %s", ErrMismatch, r.UnpackedSHA256, r.keptSum)
	default:
		return fmt.Errorf("%w: expected SHA-256 %s when unpacked, but got %s", ErrMismatch, r.UnpackedSHA256, r.keptSum)
	}
}
