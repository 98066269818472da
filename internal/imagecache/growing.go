package imagecache

import (
	"cmp"
	"context"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// flushStep is how much may gather before the kernel is told to start writing it out.
const flushStep = 8 << 20

// growingFile is only appended to, and can be read meanwhile. Downloading, hashing and
// unpacking each follow one through the page cache, at their own pace and in constant memory.
type growingFile struct {
	file *os.File

	changed *sync.Cond
	size    int64
	// end is io.EOF once the file is complete, or why it never will be.
	end error
	// resumed is set if its bytes came in more than one go.
	resumed bool
}

func openGrowing(path string) (*growingFile, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	g := &growingFile{file: file, changed: sync.NewCond(&sync.Mutex{})}
	if g.size, err = file.Seek(0, io.SeekEnd); err != nil {
		file.Close()
		return nil, err
	}
	return g, nil
}

func (g *growingFile) Write(p []byte) (int, error) {
	n, err := g.file.Write(p)
	g.grew(n)
	return n, err
}

func (g *growingFile) grew(n int) {
	g.changed.L.Lock()
	defer g.changed.L.Unlock()
	g.size += int64(n)
	g.changed.Broadcast()
}

// finish tells the followers that no more will come, and returns err.
func (g *growingFile) finish(err error) error {
	g.changed.L.Lock()
	defer g.changed.L.Unlock()
	g.end = cmp.Or(err, io.EOF)
	g.changed.Broadcast()
	return err
}

func (g *growingFile) length() int64 {
	g.changed.L.Lock()
	defer g.changed.L.Unlock()
	return g.size
}

// await blocks until there are bytes past offset, and says how many.
func (g *growingFile) await(offset int64) (int64, error) {
	g.changed.L.Lock()
	defer g.changed.L.Unlock()
	for g.size <= offset && g.end == nil {
		g.changed.Wait()
	}
	if g.size <= offset {
		return 0, g.end
	}
	return g.size - offset, nil
}

// sum hashes the file as it grows. With keep, it is also written out as it grows,
// which leaves the final sync little to wait for.
func (g *growingFile) sum(ctx context.Context, keep bool) (string, error) {
	sum, _, err := sumOf(ctx, &follower{growingFile: g, flush: keep})
	return sum, err
}

// follower reads a growingFile from its start.
type follower struct {
	*growingFile
	flush           bool
	offset, flushed int64
}

func (f *follower) Read(p []byte) (int, error) {
	available, err := f.await(f.offset)
	if err != nil {
		return 0, err
	}
	n, err := f.file.ReadAt(p[:min(int64(len(p)), available)], f.offset)
	f.offset += int64(n)
	if f.flush && f.offset-f.flushed >= flushStep {
		_ = unix.SyncFileRange(int(f.file.Fd()), f.flushed, flushStep, unix.SYNC_FILE_RANGE_WRITE)
		f.flushed += flushStep
	}
	return n, err
}
