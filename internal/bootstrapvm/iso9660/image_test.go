package iso9660

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/diskfs/go-diskfs/backend/file"
	reader "github.com/diskfs/go-diskfs/filesystem/iso9660"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// The blobs' folder takes several sectors, and the files end on each side of a sector's end.
func TestAnotherReaderFindsEveryFile(t *testing.T) {
	dir, files := t.TempDir(), map[string]string{}
	for i := range 70 {
		name := fmt.Sprintf("cache/blobs/%064x", i)
		if i < 3 {
			name = []string{"top", "cache/entries/odd.json", "cache/format"}[i]
		}
		files[name] = filepath.Join(dir, fmt.Sprint(i))
		must(0, os.WriteFile(files[name], bytes.Repeat([]byte{byte(i)}, sectorSize-35+i), 0o600))
	}
	image, out := must(New("LABEL", files)), must(os.Create(filepath.Join(dir, "image")))
	defer out.Close()
	if written := must(image.WriteTo(out)); written != image.Size() || must(out.Stat()).Size() != written {
		t.Fatalf("wrote %d bytes of %d", written, image.Size())
	}
	read := must(reader.Read(file.New(out, true), image.Size(), 0, sectorSize))
	for name, source := range files {
		if got, err := fs.ReadFile(read, name); err != nil || !bytes.Equal(got, must(os.ReadFile(source))) {
			t.Errorf("%s: %d bytes, %v", name, len(got), err)
		}
	}
}

func TestWhatCantBeHeldIsRefused(t *testing.T) {
	source := filepath.Join(t.TempDir(), "source")
	must(0, os.WriteFile(source, []byte("ten bytes."), 0o600))
	for _, name := range []string{"Upper", "../up", "a;1", strings.Repeat("a", 300)} {
		if _, err := New("LABEL", map[string]string{name: source}); err == nil {
			t.Errorf("the name %.20q was taken", name)
		}
	}
	image := must(New("LABEL", map[string]string{"a": source}))
	must(0, os.Truncate(source, 5))
	if _, err := image.WriteTo(&bytes.Buffer{}); err == nil {
		t.Error("a file that has shrunk was written")
	}
	must(0, os.Truncate(source, 4<<30))
	if _, err := New("LABEL", map[string]string{"a": source}); err == nil {
		t.Error("a file of 4 GiB was taken")
	}
}
