// Package bootstrapign reads the bootstrap.ign that openshift-install writes.
// Its errors never quote the text, which holds the cluster's secrets.
package bootstrapign

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/vincent-petithory/dataurl"

	"github.com/metalstrap/metalstrap/internal/textfile"
)

// sizeLimit leaves room for an embedded binary.
const sizeLimit = 128 << 20

// ErrNotEmbedded is Decode's error for a source that Ignition would fetch at boot.
var ErrNotEmbedded = errors.New("its source is not a data URL")

// File is a bootstrap.ign.
type File struct {
	// config has only the fields that all versions of Ignition share.
	config struct {
		Storage struct{ Files []entry }
		Systemd struct {
			Units []struct{ Contents string }
		}
	}
}

// entry is a file that Ignition writes.
type entry struct {
	Path     string
	Contents struct{ Source, Compression string }
}

func (e entry) text() ([]byte, error) {
	if e.Contents.Source == "" {
		return nil, nil
	}
	text, err := Decode(e.Contents.Source, e.Contents.Compression)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.Path, err)
	}
	return text, nil
}

// Open reads the file.
func Open(path string) (*File, error) {
	text, err := Read(path)
	if err != nil {
		return nil, err
	}
	f := &File{}
	if json.Unmarshal(text, &f.config) != nil {
		return nil, errors.New("it is not an Ignition config")
	}
	return f, nil
}

// Read returns the file as JSON in UTF-8.
func Read(path string) ([]byte, error) {
	text, err := textfile.Read(path, sizeLimit)
	if err != nil {
		return nil, err
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &struct{}{})); ok {
		return nil, fmt.Errorf("it is not JSON at byte %d", syntax.Offset)
	}
	return text, nil
}

// Text returns what Ignition writes to the first path that matches a pattern of path.Match, or nil.
func (f *File) Text(pattern string) ([]byte, error) {
	if found := f.entries(pattern); len(found) > 0 {
		return found[0].text()
	}
	return nil, nil
}

func (f *File) entries(patterns ...string) []entry {
	return slices.DeleteFunc(slices.Clone(f.config.Storage.Files), func(e entry) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := path.Match(pattern, path.Clean(e.Path))
			return matches
		})
	})
}

// Decode returns the bytes that a file's source and compression stand for.
func Decode(source, compression string) ([]byte, error) {
	decoded, err := dataurl.DecodeString(source)
	if err != nil {
		return nil, ErrNotEmbedded
	}
	if compression == "" {
		return decoded.Data, nil
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(decoded.Data))
	if err != nil {
		return nil, err
	}
	return textfile.ReadAll(unpacked, sizeLimit)
}
