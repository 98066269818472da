package imagecache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func TestAnImportedFileNeedsNoDownload(t *testing.T) {
	disk := depot.Noise(3, 20<<10)
	for name, packed := range packings(disk) {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			_, err := f.Import(t.Context(), write(t, filepath.Join(t.TempDir(), "any name"), packed))
			must.Succeed(t, err)
			f.mirror.SetOff(true)
			f.fetch(f.offer(packed), disk)
		})
	}
}

func TestImportRefusesWhatIsNoImage(t *testing.T) {
	f := newFixture(t)
	for want, path := range map[string]string{
		"holds text":          write(t, filepath.Join(t.TempDir(), "install-config.yaml"), []byte("pullSecret: x\n")),
		"is empty":            write(t, filepath.Join(t.TempDir(), "live.iso"), nil),
		"can't be unpacked":   write(t, filepath.Join(t.TempDir(), "cut.gz"), depot.Gzip(f.image)[:5000]),
		"a zip archive":       write(t, filepath.Join(t.TempDir(), "cache.zip"), append([]byte("PK\x03\x04"), f.image...)),
		"empty or holds text": write(t, filepath.Join(t.TempDir(), "config.gz"), depot.Gzip([]byte("pullSecret: x\n"))),
		"no cache's folder":   tarOf(t, filepath.Dir(write(t, filepath.Join(t.TempDir(), "live.iso"), f.image))),
		"has no file":         t.TempDir(),
	} {
		_, err := f.Import(t.Context(), path)
		must.FailWith(t, err, path, want)
	}
	if blobs, _ := f.list(blobsFolder); len(blobs) != 0 {
		t.Errorf("the cache holds %v", blobs)
	}
}

func TestImportOfACacheTakesOnlyWhatIsSound(t *testing.T) {
	f := newFixture(t)
	other := depot.Noise(2, 1000)
	sound, corrupt := f.fetch(f.download, f.image), f.fetch(f.offer(other), other)
	rot(t, corrupt.Path)

	seeded := openCache(t, t.TempDir())
	entries, err := seeded.Import(t.Context(), f.dir)
	must.FailWith(t, err, corrupt.Path, "checksum mismatch")
	count, err := seeded.Verify(t.Context())
	if err != nil || count != 1 || len(entries) != 1 || entries[0].SHA256 != sound.SHA256 {
		t.Errorf("imported %v, and %d files are sound: %v", entries, count, err)
	}
}

// tarOf packs a folder with the real tar, as a user would.
func tarOf(t *testing.T, folder string, flags ...string) string {
	archive := filepath.Join(t.TempDir(), "cache.tar")
	must.Run(t, "tar", append(flags, "-cf", archive, "-C", filepath.Dir(folder), filepath.Base(folder))...)
	return archive
}

func TestATarOfACacheIsUnpacked(t *testing.T) {
	f := newFixture(t)
	other := depot.Noise(2, 1000)
	f.fetch(f.download, f.image)
	rot(t, f.fetch(f.offer(other), other).Path)
	f.mirror.SetOff(true)

	for _, flags := range [][]string{nil, {"--gzip"}, {"--format=pax"}} {
		seeded := openCache(t, t.TempDir())
		entries, err := seeded.Import(t.Context(), tarOf(t, f.dir, flags...))
		must.FailWith(t, err, "checksum mismatch", "no sound copy of "+depot.Sum(other))
		_, err = seeded.Fetch(t.Context(), f.download)
		must.Succeed(t, err)
		if count, err := seeded.Verify(t.Context()); err != nil || count != 1 || len(entries) != 1 {
			t.Errorf("%v: imported %v, and %d files are sound: %v", flags, entries, count, err)
		}
	}

	cut := write(t, filepath.Join(t.TempDir(), "cut.tar"), []byte(must.Read(t, tarOf(t, f.dir))[:imageSize/2]))
	_, err := openCache(t, t.TempDir()).Import(t.Context(), cut)
	must.FailWith(t, err, "can't be read to its end")
}

func TestVerifyNamesEachKindOfDamage(t *testing.T) {
	f := newFixture(t)
	var files []File
	for seed := range byte(4) {
		content := depot.Noise(seed, 1000)
		files = append(files, f.fetch(f.offer(content), content))
	}
	rot(t, files[0].Path)
	must.Succeed(t, os.Remove(files[1].Path))
	entry := write(t, f.path(entryFile(FileID(files[2].SHA256))), []byte(`{"sha256": "../format"}`))
	sound, err := f.Verify(t.Context())
	must.FailWith(t, err, files[0].Path+" is damaged", files[1].Path+": no such file", entry+" is damaged")
	if sound != 2 {
		t.Errorf("%d files are sound", sound)
	}
}

func TestPrune(t *testing.T) {
	f := newFixture(t)
	other := depot.Noise(2, 1000)
	kept, old := f.fetch(f.download, f.image), f.fetch(f.offer(other), other)
	partial := write(t, f.path(partialFolder, depot.Sum(nil)), other)
	foreign := write(t, f.path(blobsFolder, "notes.txt"), other)
	entry, _ := f.Recall(f.download.Entry.ID)
	wantFiles := func(present bool, paths ...string) {
		t.Helper()
		for _, path := range paths {
			if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) == present {
				t.Errorf("%s: %v", path, err)
			}
		}
	}

	user, err := Open(f.dir)
	must.Succeed(t, err)
	_, err = f.Prune(nil, false)
	must.FailWith(t, err, "another metalstrap is using")
	if !strings.HasSuffix(err.Error(), "prune when it has ended") {
		t.Errorf("the advice is not the last word: %v", err)
	}
	must.Succeed(t, user.Close())
	foreseen, err := f.Prune([]Entry{entry}, true)
	must.Succeed(t, err)
	wantFiles(true, kept.Path, old.Path, partial)

	freed, err := f.Prune([]Entry{entry}, false)
	must.Succeed(t, err)
	wantFiles(true, kept.Path, foreign)
	wantFiles(false, old.Path, partial)
	if _, err := f.Verify(t.Context()); err != nil || freed != foreseen || freed < 2000 {
		t.Errorf("freed %d bytes of %d foreseen: %v", freed, foreseen, err)
	}
}

func TestALaterFormatIsRefused(t *testing.T) {
	dir := filepath.Dir(write(t, filepath.Join(t.TempDir(), formatFile), []byte("metalstrap image cache 2\n")))
	_, err := Open(dir)
	must.FailWith(t, err, dir, "cache 2", "cache 1")
}
