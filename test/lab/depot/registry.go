package depot

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"strconv"
	"sync"
)

// Repository is the name under which the depot's registry is given out.
const Repository = "lab/release"

// Registry serves container images for pulling, in plain HTTP. All its repositories hold the same.
type Registry struct {
	Server
	content sync.Map // tag or digest to bytes
}

// StartRegistry starts a registry with no images.
func StartRegistry() *Registry {
	r := &Registry{}
	r.start(r.serve)
	return r
}

// Put serves image under its digest, and under tag.
func (r *Registry) Put(tag string, image Image) {
	r.content.Store(tag, image.Manifest)
	r.content.Store(image.Digest(), image.Manifest)
	for digest, blob := range image.Blobs {
		r.content.Store(digest, blob)
	}
}

func (r *Registry) serve(w http.ResponseWriter, request *http.Request) {
	if request.URL.Path == "/v2/" {
		return
	}
	folder, name := path.Split(request.URL.Path)
	stored, found := r.content.Load(name)
	if !found {
		w.WriteHeader(http.StatusNotFound)
		_, _ = io.WriteString(w, `{"errors": [{"code": "MANIFEST_UNKNOWN", "message": "manifest unknown"}]}`)
		return
	}
	content := stored.([]byte)
	w.Header().Set("Docker-Content-Digest", "sha256:"+Sum(content))
	if path.Base(folder) == "blobs" {
		r.download(w, request, bytes.NewReader(content))
		return
	}
	var manifest struct{ MediaType string }
	_ = json.Unmarshal(content, &manifest)
	w.Header().Set("Content-Type", manifest.MediaType)
	w.Header().Set("Content-Length", strconv.Itoa(len(content)))
	_, _ = w.Write(content)
}
