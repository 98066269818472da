package release

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/metalstrap/metalstrap/internal/imagecache"
)

// documentLimit bounds the text files that are read whole. The largest real one has 1 MB.
const documentLimit = 16 << 20

func readTextFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readText(file)
}

func readText(from io.Reader) ([]byte, error) {
	decoded := transform.NewReader(from, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, documentLimit+1))
	if len(text) > documentLimit {
		return nil, imagecache.Lasting(fmt.Errorf("it is larger than the limit of %d MiB", documentLimit>>20))
	}
	return text, err
}
