package imagecache

import (
	"bytes"
	"context"
	"errors"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/metalstrap/metalstrap/test/lab/depot"
)

func packings(content []byte) map[string][]byte {
	var asXZ bytes.Buffer
	w, _ := xz.NewWriter(&asXZ)
	_, _ = w.Write(content)
	_ = w.Close()
	half := len(content) / 2
	return map[string][]byte{
		"plain":         content,
		"gzip":          depot.Gzip(content),
		"gzip in parts": append(depot.Gzip(content[:half]), depot.Gzip(content[half:])...),
		"xz":            asXZ.Bytes(),
		"zstd":          zstd.EncodeTo(nil, content),
	}
}

func TestPackedFilesResumeAndAreKeptUnpacked(t *testing.T) {
	disk := append(depot.Noise(3, 40<<10), make([]byte, 600<<10)...)
	for name, packed := range packings(disk) {
		for sums, want := range map[string]Want{
			"both sums":    {SHA256: depot.Sum(packed), UnpackedSHA256: depot.Sum(disk), Unpack: true},
			"packed sum":   {SHA256: depot.Sum(packed), Unpack: true},
			"unpacked sum": {UnpackedSHA256: depot.Sum(disk), Unpack: true},
		} {
			t.Run(name+", "+sums, func(t *testing.T) {
				f := newFixture(t)
				d := f.offer(packed)
				d.Want = want
				f.mirror.Inject(depot.Fault{DropAfter: 20 << 10})
				f.fetch(d, disk)
				if sent := f.sent(); sent != int64(len(packed)) {
					t.Errorf("the mirror sent %d bytes of a file of %d", sent, len(packed))
				}
				f.fetch(d, disk)
				if blobs, _ := f.list(blobsFolder); len(blobs) != 1 {
					t.Errorf("the cache holds %v", blobs)
				}
			})
		}
	}
}

func TestAnInterruptionWhileUnpackingKeepsTheDownload(t *testing.T) {
	f := newFixture(t)
	disk := make([]byte, 32<<20)
	packed := depot.Gzip(disk)
	d := f.offer(packed)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	d.Report = func(bytes, total int64) {
		if bytes == total {
			interrupt()
		}
	}
	if _, err := f.Fetch(ctx, d); err != nil && !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	f.fetch(d, disk)
	if sent := f.sent(); sent >= 2*int64(len(packed)) {
		t.Errorf("the mirror sent %d bytes of a file of %d", sent, len(packed))
	}
}

func TestBothSumsAreChecked(t *testing.T) {
	f := newFixture(t)
	packed, wrong := depot.Gzip(f.image), depot.Sum(nil)
	d := f.offer(packed)

	d.Want = Want{Unpack: true, SHA256: wrong, UnpackedSHA256: depot.Sum(f.image)}
	f.refuse(d, wrong, depot.Sum(packed))
	d.Want = Want{Unpack: true, SHA256: depot.Sum(packed), UnpackedSHA256: wrong}
	f.refuse(d, wrong, "when unpacked", depot.Sum(f.image))
	d.Want = Want{Unpack: true, UnpackedSHA256: depot.Sum(packed)}
	f.refuse(d, "is the SHA-256 of the packed file", depot.Sum(f.image))
	f.refuse(f.offer(packed[:len(packed)/2]), "unexpected EOF")

	f.mirror.Always(depot.Fault{Corrupt: true})
	f.refuse(f.offer(packed), "expected SHA-256 "+depot.Sum(packed))
}

func TestOnlyTheMemberOfAVerifiedArchiveIsKept(t *testing.T) {
	f := newFixture(t)
	var layer []byte
	for _, blob := range depot.NewImage("x86_64", depot.Files{"./a/wanted": f.image, "z": depot.Noise(4, 1<<20)}).Blobs {
		if packingOf(blob) == gzipPacked {
			layer = blob
		}
	}
	d := f.offer(layer)
	d.Member = "/a/absent"
	if _, err := f.Fetch(t.Context(), d); !errors.Is(err, ErrNoMember) {
		t.Fatal(err)
	}
	d.Member = "/a/wanted"
	corrupt := d
	corrupt.URL = f.mirror.Put("/corrupt", layer[:len(layer)-1000])
	f.refuse(corrupt, "checksum mismatch")
	f.fetch(d, f.image)
}
