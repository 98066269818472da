// Package iso9660 streams files as a read-only filesystem, with no copy of them on disk.
//
// Names may be long, as ISO 9660:1999 allows. Linux shows them in lower case.
package iso9660

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

const (
	sectorSize       = 2048
	descriptorSector = 16
	// The descriptor is followed by a terminator, and then by the two path tables.
	pathTableSector = descriptorSector + 2
)

var validPath = regexp.MustCompile(`^([a-z0-9_-]{1,100}/){0,7}[a-z0-9_-]{1,100}(\.[a-z0-9]{1,10})?$`)

// Image is a filesystem whose files are read only when it is written.
type Image struct {
	head    []byte
	files   []*node
	sectors uint32
}

type node struct {
	name     string
	parent   *node
	children map[string]*node // nil for a file
	source   string
	// number is a folder's place in the path table.
	number       uint16
	sector, size uint32
}

// New lays out files, which maps each path in the image to the file that has its content.
func New(label string, files map[string]string) (*Image, error) {
	root := &node{name: "\x00", children: map[string]*node{}}
	root.parent = root
	image := &Image{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		info, err := os.Stat(files[name])
		if err != nil {
			return nil, err
		}
		if !validPath.MatchString(name) {
			return nil, fmt.Errorf("%q can't be a name on a disk", name)
		}
		if info.Size() > math.MaxUint32 {
			return nil, fmt.Errorf("%s is larger than the 4 GiB that a file on the VM's read-only disk can have", files[name])
		}
		folder := root.folder(path.Dir(name))
		file := &node{name: path.Base(name), source: files[name], size: uint32(info.Size())}
		folder.children[file.name], image.files = file, append(image.files, file)
	}
	folders := root.folders()
	image.place(folders)
	image.head = encodeHead(label, folders, image.sectors)
	return image, nil
}

func (n *node) folder(name string) *node {
	if name == "." {
		return n
	}
	for part := range strings.SplitSeq(name, "/") {
		if n.children[part] == nil {
			n.children[part] = &node{name: part, parent: n, children: map[string]*node{}}
		}
		n = n.children[part]
	}
	return n
}

func (n *node) sorted() []*node {
	return slices.SortedFunc(maps.Values(n.children), func(a, b *node) int { return strings.Compare(a.name, b.name) })
}

// folders numbers and returns n and the folders under it, level by level.
func (n *node) folders() []*node {
	folders := []*node{n}
	for i := 0; i < len(folders); i++ {
		folders[i].number = uint16(i + 1)
		subfolders := slices.DeleteFunc(folders[i].sorted(), func(child *node) bool { return child.children == nil })
		folders = append(folders, subfolders...)
	}
	return folders
}

func (m *Image) place(folders []*node) {
	m.sectors = pathTableSector + 2*sectorsOf(len(pathTable(folders, little)))
	for _, folder := range folders {
		folder.size = uint32(len(directory(folder)))
	}
	for _, n := range slices.Concat(folders, m.files) {
		n.sector = m.sectors
		m.sectors += sectorsOf(int(n.size))
	}
}

// Size is the number of bytes that WriteTo writes.
func (m *Image) Size() int64 { return int64(m.sectors) * sectorSize }

// WriteTo writes the image.
func (m *Image) WriteTo(out io.Writer) (int64, error) {
	written, err := bytes.NewReader(m.head).WriteTo(out)
	for _, file := range m.files {
		if err != nil {
			break
		}
		if err = file.copyTo(out); err == nil {
			written += int64(sectorsOf(int(file.size))) * sectorSize
		}
	}
	return written, err
}

func (n *node) copyTo(out io.Writer) error {
	file, err := os.Open(n.source)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.CopyN(out, file, int64(n.size)); err != nil {
		return fmt.Errorf("copy %s: %w", n.source, err)
	}
	_, err = out.Write(padding(int(n.size)))
	return err
}
