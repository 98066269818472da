package liveiso_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/metalstrap/metalstrap/internal/liveiso"
	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

const (
	sector = 2048
	block  = 512
)

var le = binary.LittleEndian

// image is an ISO in memory, with the edits that turn it into other layouts.
type image []byte

func newImage(t testing.TB, architecture string) image {
	t.Helper()
	path := filepath.Join(t.TempDir(), "live.iso")
	must.Succeed(t, coreos.BuildISO(path, coreos.Options{
		Architecture: architecture, KernelSize: 3001, InitramfsSize: 1001, RootfsSize: 9001, EFIImageSize: sector,
	}))
	data, err := os.ReadFile(path)
	must.Succeed(t, err)
	return data
}

func (i image) read() (*liveiso.ISO, error) { return liveiso.Read(bytes.NewReader(i), int64(len(i))) }

// record returns the directory entry with a short name.
func (i image) record(name string) []byte {
	return i[bytes.Index(i, append([]byte{byte(len(name))}, name...))-32:]
}

func (i image) offset(name string) int { return int(le.Uint32(i.record(name)[2:])) * sector }

// rename gives a file another name, which may not be longer.
func (i image) rename(old, name string) image {
	copy(i.record(old)[32:], append([]byte{byte(len(name))}, name...))
	return i
}

// rewrite replaces a file of one sector.
func (i image) rewrite(name, content string) image {
	le.PutUint32(i.record(name)[10:], uint32(copy(i[i.offset(name):], content)))
	return i
}

// withOldHeaders gives the layout of 2021: no indexes, and the argument areas in the system area.
func (i image) withOldHeaders() image {
	line := []byte(coreos.DefaultArguments + "\n")
	first, last := bytes.Index(i, line), bytes.LastIndex(i, line)
	header := []byte("coreKarg")
	for _, value := range []int{len(coreos.DefaultArguments) + 1024, first, first, last} {
		header = le.AppendUint64(header, uint64(value))
	}
	copy(i[32672:], header)
	return i.rename("KARGS.JSO;1", "A").rename("IGNINFO.JSO;1", "B").rename("FEATURES.JSO;1", "C")
}

// withPartitions makes a hybrid, whose one partition is the given file, in both an MBR and a GPT.
func (i image) withPartitions(name string) image {
	start := uint64(i.offset(name) / block)
	i = append(i, make([]byte, sector)...)
	le.PutUint32(i[446+8:], uint32(start))
	le.PutUint32(i[446+12:], sector/block)
	copy(i[510:], "\x55\xaa")
	last := uint64(len(i)/block - 1)
	for _, at := range [][3]uint64{{1, last, 2}, {last, 1, last - 1}} {
		header, entries := i[at[0]*block:][:92], i[at[2]*block:][:block]
		le.PutUint64(entries[32:], start)
		le.PutUint64(entries[40:], start+sector/block-1)
		copy(header, "EFI PART")
		for field, value := range map[int]uint64{24: at[0], 32: at[1], 48: last - 2, 72: at[2]} {
			le.PutUint64(header[field:], value)
		}
		for field, value := range map[int]uint32{12: 92, 80: 4, 84: 128, 88: crc32.ChecksumIEEE(entries)} {
			le.PutUint32(header[field:], value)
		}
		le.PutUint32(header[16:], crc32.ChecksumIEEE(header))
	}
	return i
}

func (i image) slim(t *testing.T, archive []byte, arguments ...string) image {
	t.Helper()
	iso, err := i.read()
	must.Succeed(t, err)
	template, err := iso.Slim()
	must.Succeed(t, err)
	view, err := template.Fill(archive, arguments)
	must.Succeed(t, err)
	return contentOf(t, view)
}

func contentOf(t testing.TB, view liveiso.View) []byte {
	t.Helper()
	content, err := io.ReadAll(io.NewSectionReader(view, 0, view.Size()))
	must.Succeed(t, err)
	return content
}
