package depot

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
)

const streamPath = "/stream.json"

// Mirror serves files, and a CoreOS stream that names two of them.
type Mirror struct {
	Server
	// Stream is the text of the stream file.
	Stream []byte
	// ISO is the live ISO, and Bootstrap the bootstrap VM's image.
	ISO, Bootstrap Artifact

	files sync.Map // URL path to opener
}

// Artifact is one file of a stream.
type Artifact struct {
	URL, SHA256, UnpackedSHA256 string
}

type opener func() (io.ReadSeekCloser, error)

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error { return nil }

func fromDisk(path string) opener {
	return func() (io.ReadSeekCloser, error) { return os.Open(path) }
}

func fromMemory(content []byte) opener {
	return func() (io.ReadSeekCloser, error) { return memoryFile{bytes.NewReader(content)}, nil }
}

// StartMirror starts a mirror with no files.
func StartMirror() *Mirror {
	m := &Mirror{}
	m.start(m.serve)
	return m
}

func startMirror(options Options) (*Mirror, error) {
	iso, bootstrap := fromDisk(options.ISO), fromDisk(options.BootstrapImage)
	if options.BootstrapImage == "" {
		bootstrap = fromMemory(Gzip(append([]byte("QFI\xfb"), make([]byte, 64<<10)...)))
	}
	isoSum, err := sum(iso, false)
	if err != nil {
		return nil, err
	}
	packedSum, err := sum(bootstrap, false)
	if err != nil {
		return nil, err
	}
	unpackedSum, err := sum(bootstrap, true)
	if err != nil {
		return nil, err
	}
	m := StartMirror()
	m.ISO = Artifact{URL: m.add("/live.iso", iso), SHA256: isoSum}
	m.Bootstrap = Artifact{m.add("/qemu.qcow2.gz", bootstrap), packedSum, unpackedSum}
	m.Stream = Stream(options.architecture(), m.ISO, m.Bootstrap)
	m.Put(streamPath, m.Stream)
	return m, nil
}

// Put serves content at path, and returns its URL.
func (m *Mirror) Put(path string, content []byte) string { return m.add(path, fromMemory(content)) }

func (m *Mirror) add(path string, open opener) string {
	m.files.Store(path, open)
	return m.URL + path
}

func (m *Mirror) serve(w http.ResponseWriter, r *http.Request) {
	open, found := m.files.Load(r.URL.Path)
	if !found {
		http.NotFound(w, r)
		return
	}
	content, err := open.(opener)()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	defer content.Close()
	if r.URL.Path == streamPath {
		_, _ = io.Copy(w, content)
		return
	}
	m.download(w, r, content)
}

// Stream returns a stream file in the layout of RHCOS's.
func Stream(architecture string, iso, bootstrap Artifact) []byte {
	return fmt.Appendf(nil, `{"stream": "lab", "architectures": {%q: {"artifacts": {
  "metal": {"release": "1", "formats": {"iso": {"disk": {"location": %q, "sha256": %q}}}},
  "qemu": {"release": "1", "formats": {"qcow2.gz": {"disk": {"location": %q, "sha256": %q, "uncompressed-sha256": %q}}}}
}}}}
`, architecture, iso.URL, iso.SHA256, bootstrap.URL, bootstrap.SHA256, bootstrap.UnpackedSHA256)
}

func sum(open opener, unpack bool) (string, error) {
	file, err := open()
	if err != nil {
		return "", err
	}
	defer file.Close()
	var content io.Reader = file
	if unpack {
		if content, err = gzip.NewReader(file); err != nil {
			return "", err
		}
	}
	hash := sha256.New()
	_, err = io.Copy(hash, content)
	return hex.EncodeToString(hash.Sum(nil)), err
}
