package release

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/coreos/stream-metadata-go/stream"
	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/images/streams"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/textfile"
)

// documentLimit bounds the text files that are read whole. The largest real one has 1 MB.
const documentLimit = 16 << 20

// StreamNames returns the names that Sources.Stream may be.
func StreamNames() []string { return slices.Sorted(maps.Keys(streams.URLs())) }

// streamURL is empty if the stream is a file.
func (s Sources) streamURL() string {
	if strings.Contains(s.Stream, "://") {
		return s.Stream
	}
	address := streams.URLs()[s.Stream]
	// From 4.22 the installer has a file for each OS stream, and a name stands for that of the default one.
	if folder, _, several := strings.Cut(address, "/coreos-rhel-"); several && s.config().OSImageStream != "" {
		return folder + "/coreos-" + s.config().OSImageStream + ".json"
	}
	return address
}

func (s Sources) checkStream() error {
	if address := s.streamURL(); address != "" {
		if _, err := parseURL(address); err != nil {
			return fmt.Errorf("--stream: %w", err)
		}
		return nil
	}
	_, err := s.readStreamFile()
	return err
}

func (s Sources) readStreamFile() (*catalog, error) {
	text, err := textfile.Read(s.Stream, documentLimit)
	if errors.Is(err, fs.ErrNotExist) {
		shown := s.Stream[strings.LastIndex(s.Stream, "@")+1:]
		return nil, fmt.Errorf("--stream: %q is no file, no URL, and none of the names %s",
			shown, strings.Join(StreamNames(), ", "))
	}
	found := &catalog{}
	if err == nil {
		err = found.readStream(text, s.architecture())
	}
	if err != nil {
		return nil, fmt.Errorf("the stream %s: %w", s.Stream, err)
	}
	return found, nil
}

func (f *Fetcher) downloadStream(ctx context.Context) (*catalog, error) {
	address := f.sources.streamURL()
	var text []byte
	err := imagecache.Retry(ctx, f.log.With(zap.String("url", imagecache.Redact(address))), func() (bool, error) {
		response, err := f.get(ctx, address, nil)
		if err != nil {
			return false, err
		}
		defer response.Body.Close()
		text, err = readText(response.Body)
		return false, err
	})
	found := &catalog{}
	if err == nil {
		err = found.readStream(text, f.sources.architecture())
	}
	if err != nil {
		return nil, fmt.Errorf("the stream %s: %w", imagecache.Redact(address), err)
	}
	return found, nil
}

func (f *Fetcher) get(ctx context.Context, address string, header http.Header) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, imagecache.Permanent(errors.New("not a URL"))
	}
	maps.Copy(request.Header, header)
	response, err := f.client.Do(request)
	if err != nil {
		return nil, imagecache.WithoutURL(err)
	}
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusPartialContent {
		response.Body.Close()
		return nil, imagecache.NewStatusError(response)
	}
	return response, nil
}

// readStream takes the two images of one architecture from a stream file.
func (i *images) readStream(text []byte, architecture string) (err error) {
	var parsed stream.Stream
	if err := json.Unmarshal(text, &parsed); err != nil {
		return imagecache.Permanent(fmt.Errorf("not CoreOS stream metadata, which is JSON: %w", err))
	}
	if _, found := parsed.Architectures[architecture]; !found {
		return imagecache.Permanent(fmt.Errorf("it has no images for %s, only for %q",
			architecture, slices.Sorted(maps.Keys(parsed.Architectures))))
	}
	platforms := parsed.Architectures[architecture].Artifacts
	i.OSMajor = osMajorOf(platforms["metal"].Release)
	if i.LiveISO, err = pick(platforms["metal"], "iso"); err != nil {
		return imagecache.Permanent(fmt.Errorf("the live ISO: %w", err))
	}
	if i.LiveISO == nil {
		return imagecache.Permanent(fmt.Errorf("it has no live ISO (artifacts.metal.formats.iso.disk) for %s", architecture))
	}
	if i.Bootstrap, err = pick(platforms["qemu"], "qcow2.gz", "qcow2.xz", "qcow2"); err != nil {
		return imagecache.Permanent(fmt.Errorf("the qemu image: %w", err))
	}
	return nil
}

func pick(platform stream.PlatformArtifacts, formats ...string) (*artifact, error) {
	for _, format := range formats {
		disk := platform.Formats[format].Disk
		if disk == nil {
			continue
		}
		a := &artifact{
			URL:            disk.Location,
			SHA256:         strings.ToLower(disk.Sha256),
			UnpackedSHA256: strings.ToLower(disk.UncompressedSha256),
		}
		if !imagecache.ValidSum(a.SHA256) || a.UnpackedSHA256 != "" && !imagecache.ValidSum(a.UnpackedSHA256) {
			return nil, errors.New("its sha256 is missing or not 64 hex digits, so it can't be verified")
		}
		_, err := parseURL(a.URL)
		return a, err
	}
	return nil, nil
}

// readText reads a download, which won't be any smaller at the next try.
func readText(from io.Reader) ([]byte, error) {
	text, err := textfile.Decode(from, documentLimit)
	if errors.Is(err, textfile.ErrTooLarge) {
		return nil, imagecache.Permanent(err)
	}
	return text, err
}

func parseURL(address string) (*url.URL, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("its location is not a valid http:// or https:// URL")
	}
	return parsed, nil
}
