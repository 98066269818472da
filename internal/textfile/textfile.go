// Package textfile reads a whole text as UTF-8, however an editor or PowerShell saved it, up to a limit.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTooLarge says that a text is past its limit.
var ErrTooLarge = errors.New("larger than the limit")

// Read returns the text of a file that has at most limit bytes.
func Read(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Decode(file, limit)
}

// Decode is Read for a stream.
func Decode(from io.Reader, limit int) ([]byte, error) {
	return ReadAll(transform.NewReader(from, unicode.BOMOverride(transform.Nop)), limit)
}

// ReadAll is Decode for bytes that must stay as they are.
func ReadAll(from io.Reader, limit int) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(from, int64(limit)+1))
	if len(text) > limit {
		return nil, fmt.Errorf("it is %w of %s", ErrTooLarge, humanize.IBytes(uint64(limit)))
	}
	return text, err
}
