package release

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"github.com/klauspost/compress/gzip"
	"github.com/vincent-petithory/dataurl"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/metalstrap/metalstrap/internal/imagecache"
)

const (
	downloadScript = "/usr/local/bin/release-image-download.sh"
	// documentLimit bounds the text files that are read whole. The largest real one has 1 MB.
	documentLimit = 16 << 20
)

var releaseLine = regexp.MustCompile(`(?m)^\s*(?:export\s+)?RELEASE_IMAGE=["']?([^\s"'$]+)`)

func releaseInIgnition(path string) (string, error) {
	text, err := readTextFile(path)
	if err != nil {
		return "", err
	}
	return parseIgnition(text)
}

// parseIgnition reads only the fields that all versions of Ignition share.
func parseIgnition(text []byte) (string, error) {
	var config struct {
		Storage struct {
			Files []struct {
				Path     string
				Contents struct{ Source, Compression string }
			}
		}
	}
	if err := json.Unmarshal(text, &config); err != nil {
		return "", fmt.Errorf("not an Ignition config: %w", err)
	}
	for _, file := range config.Storage.Files {
		if file.Path != downloadScript {
			continue
		}
		script, err := decodeContents(file.Contents.Source, file.Contents.Compression)
		if err != nil {
			return "", fmt.Errorf("%s: %w", downloadScript, err)
		}
		if match := releaseLine.FindSubmatch(script); match != nil {
			return string(match[1]), nil
		}
	}
	return "", errors.New("it names no release image")
}

func decodeContents(source, compression string) ([]byte, error) {
	decoded, err := dataurl.DecodeString(source)
	if err != nil {
		return nil, errors.New("its source is not a data URL")
	}
	if compression == "" {
		return decoded.Data, nil
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(decoded.Data))
	if err != nil {
		return nil, err
	}
	return readText(unpacked)
}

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
