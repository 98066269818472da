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
		"holds text":        write(t, filepath.Join(t.TempDir(), "install-config.yaml"), []byte("pullSecret: x\n")),
		"is empty":          write(t, filepath.Join(t.TempDir(), "live.iso"), nil),
		"can't be unpacked": write(t, filepath.Join(t.TempDir(), "cut.gz"), depot.Gzip(f.image)[:5000]),
		"has no file":       t.TempDir(),
	} {
		_, err := f.Import(t.Context(), path)
		wantError(t, err, path, want)
	}
	if blobs, _ := f.list(blobsFolder); len(blobs) != 0 {
		t.Errorf("the cache holds %v", blobs)
	}
}

func TestImportOfACacheTakesOnlyWhatIsSound(t *testing.T) {
	f := newFixture(t)
	other := depot.Noise(2, 1000)
	sound, spoilt := f.fetch(f.download, f.image), f.fetch(f.offer(other), other)
	rot(t, spoilt.Path)

	seeded := openCache(t, t.TempDir())
	entries, err := seeded.Import(t.Context(), f.dir)
	wantError(t, err, spoilt.Path, "checksum mismatch")
	if count, err := seeded.Verify(t.Context()); err != nil || count != 1 || len(entries) != 1 || entries[0].SHA256 != sound.SHA256 {
		t.Errorf("imported %v, and %d files are sound: %v", entries, count, err)
	}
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
	wantError(t, err, files[0].Path+" is damaged", files[1].Path+": no such file", entry+" is damaged")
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
	wantError(t, err, "another metalstrap is using")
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
	wantError(t, err, dir, "cache 2", "cache 1")
}
