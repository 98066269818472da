package liveiso

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"path"
)

// File is a file to add to the initramfs. Its path has no leading slash.
type File struct {
	Path    string
	Mode    fs.FileMode
	Content []byte
}

// Archive packs files as the kernel unpacks them: a gzipped newc cpio, each directory before its
// files. The same files give the same bytes, so a restart doesn't change an image under its reader.
func Archive(files []File) []byte {
	const regularFile = 0o100000
	archive := cpio{directories: map[string]bool{".": true}}
	for _, file := range files {
		archive.addDirectory(path.Dir(file.Path))
		archive.add(file.Path, regularFile|int(file.Mode.Perm()), file.Content)
	}
	archive.add("TRAILER!!!", 0, nil)

	// Neither a valid level nor a write to memory can fail.
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	_, _ = packer.Write(archive.data)
	_ = packer.Close()
	return packed.Bytes()
}

type cpio struct {
	data        []byte
	members     int
	directories map[string]bool
}

func (c *cpio) addDirectory(name string) {
	if !c.directories[name] {
		c.directories[name] = true
		c.addDirectory(path.Dir(name))
		c.add(name, 0o040755, nil)
	}
}

func (c *cpio) add(name string, mode int, content []byte) {
	c.members++
	// Inode, mode, owner, group, links, time, size, four device numbers, name size, checksum.
	const header = "070701%08x%08x%016x%08x%08x%08x%032x%08x%08x"
	c.data = fmt.Appendf(c.data, header+"%s\x00", c.members, mode, 0, 1, 0, len(content), 0, len(name)+1, 0, name)
	c.align()
	c.data = append(c.data, content...)
	c.align()
}

func (c *cpio) align() { c.data = append(c.data, make([]byte, -len(c.data)&3)...) }
