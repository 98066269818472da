package coreos

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
)

const (
	cpioMagic      = "070701"
	cpioHeaderSize = 110
	trailerName    = "TRAILER!!!"
	typeMask       = 0o170000
	directoryMode  = 0o040755
	fileMode       = 0o100644
)

func writeMember(archive *bytes.Buffer, name string, mode int, content []byte) {
	archive.WriteString(cpioMagic)
	for _, field := range []int{archive.Len(), mode, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0} {
		fmt.Fprintf(archive, "%08X", field)
	}
	for _, data := range [][]byte{[]byte(name + "\x00"), content} {
		archive.Write(data)
		archive.Write(make([]byte, -archive.Len()&3))
	}
}

// Unpack returns the files in a chain of gzipped cpio archives, with zeros between them or not.
// Like the kernel, it loses a file whose directory has no entry.
func Unpack(initramfs []byte) (map[string][]byte, error) {
	files := map[string][]byte{}
	directories := map[string]bool{".": true}
	for {
		initramfs = bytes.TrimLeft(initramfs, "\x00")
		if len(initramfs) == 0 {
			return files, nil
		}
		rest := bytes.NewReader(initramfs)
		unpacker, err := gzip.NewReader(rest)
		if err != nil {
			return nil, fmt.Errorf("initramfs: %w", err)
		}
		unpacker.Multistream(false)
		archive, err := io.ReadAll(unpacker)
		if err == nil {
			err = unpackArchive(archive, files, directories)
		}
		if err != nil {
			return nil, fmt.Errorf("initramfs: %w", err)
		}
		initramfs = initramfs[len(initramfs)-rest.Len():]
	}
}

func unpackArchive(archive []byte, files map[string][]byte, directories map[string]bool) error {
	for {
		if len(archive) < cpioHeaderSize || !bytes.HasPrefix(archive, []byte(cpioMagic)) {
			return errors.New("not a newc cpio archive, or one with no trailer")
		}
		field := func(index int) int {
			value, _ := strconv.ParseUint(string(archive[6+8*index:][:8]), 16, 32)
			return int(value)
		}
		mode, size, nameSize := field(1), field(6), field(11)
		start := (cpioHeaderSize + nameSize + 3) &^ 3
		end := (start + size + 3) &^ 3
		if nameSize == 0 || end > len(archive) {
			return errors.New("a cpio member is cut short")
		}
		switch name := path.Clean(string(archive[cpioHeaderSize:][:nameSize-1])); {
		case name == trailerName:
			return nil
		case !directories[path.Dir(name)]:
		case mode&typeMask == directoryMode&typeMask:
			directories[name] = true
		default:
			files[name] = archive[start:][:size]
		}
		archive = archive[end:]
	}
}
