// Package bootstrapign reads the bootstrap.ign that openshift-install writes.
package bootstrapign

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/vincent-petithory/dataurl"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// sizeLimit leaves room for an embedded binary.
const sizeLimit = 128 << 20

// ErrNotEmbedded is Decode's error for a source that Ignition would fetch at boot.
var ErrNotEmbedded = errors.New("its source is not a data URL")

// Read returns the file as JSON in UTF-8. Its errors never quote the text, which holds the cluster's secrets.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := readLimited(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &struct{}{})); ok {
		return nil, fmt.Errorf("it is not JSON at byte %d", syntax.Offset)
	}
	return text, nil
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
	return readLimited(unpacked)
}

func readLimited(from io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(from, sizeLimit+1))
	if len(text) > sizeLimit {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", sizeLimit>>20)
	}
	return text, err
}
