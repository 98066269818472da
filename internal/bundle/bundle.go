// Package bundle writes a support bundle: one archive for whoever is asked to help, with no secret in it.
package bundle

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/status"
)

const (
	folder = "metalstrap-bundle"
	// largestFile and largestBundle are in bytes before compression.
	largestFile   = 16 << 20
	largestBundle = 256 << 20
)

// Bundle is an archive being written. All that is added passes through the same masking.
// What can't be read is named in contents.txt, and doesn't stop the rest.
type Bundle struct {
	known    secret.Redactor
	packer   *gzip.Writer
	archive  *tar.Writer
	contents []string
	room     int
	err      error
}

// New starts a bundle. It learns secrets from Hide and AddConfig, so those come first.
func New(out io.Writer) *Bundle {
	packer := gzip.NewWriter(out)
	return &Bundle{packer: packer, archive: tar.NewWriter(packer), room: largestBundle}
}

// Hide masks the secret in all that is added from now on.
func (b *Bundle) Hide(s secret.String) { b.known.Add(s) }

// AddText adds a file of any text.
func (b *Bundle) AddText(name, text string) { b.write(name, b.mask(text)) }

// LeaveOut says in contents.txt why a file isn't there.
func (b *Bundle) LeaveOut(name string, why error) {
	b.contents = append(b.contents, fmt.Sprintf("%q is left out: %s", name, why))
}

// Close ends the archive with the list of its contents.
func (b *Bundle) Close() error {
	b.AddText("contents.txt", strings.Join(b.contents, "\n")+"\n")
	return errors.Join(b.err, b.archive.Close(), b.packer.Close())
}

func (b *Bundle) write(name, masked string) {
	if b.err != nil {
		return
	}
	name, masked = status.Printable(b.mask(name)), status.Printable(masked)
	b.contents = append(b.contents, fmt.Sprintf("%q", name))
	b.room -= len(masked)
	b.err = b.archive.WriteHeader(&tar.Header{
		Name: path.Join(folder, name), Mode: 0o600, Size: int64(len(masked)), ModTime: time.Now().Truncate(time.Second),
	})
	if b.err == nil {
		_, b.err = io.WriteString(b.archive, masked)
	}
}
