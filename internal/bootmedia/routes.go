package bootmedia

import (
	"fmt"
	"io"
	"net/http"

	"github.com/metalstrap/metalstrap/internal/host"
)

func (s *Server) newRoutes() *http.ServeMux {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /images/{name}", s.serveImage)
	routes.HandleFunc("GET /hosts/{token}/{name}", s.forHost(s.serveHostImage))
	routes.HandleFunc("POST /hosts/{token}/"+rootOnCDName, s.forHost(s.noteRootOnCD))
	routes.HandleFunc("GET /boot.ipxe", serveEntryScript)
	routes.HandleFunc("GET /ipxe/{mac}", s.serveHostScript)
	routes.HandleFunc("GET /v2/{$}", serveRegistryVersion)
	routes.HandleFunc("GET /v2/"+repositoryName+"/{kind}/{digest}", func(w http.ResponseWriter, r *http.Request) {
		s.serveAgent(w, r, nil)
	})
	routes.HandleFunc("GET /v2/{token}/"+repositoryName+"/{kind}/{digest}", s.forHost(s.serveAgent))
	return routes
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.published.Load() == nil {
		// CoreOS retries the download of its root five times, each after this many seconds, and then stops booting.
		// Those retries must outlast a restart of the daemon, in which the whole cache is hashed again.
		w.Header().Set("Retry-After", "30")
		http.Error(w, "the images are still being fetched", http.StatusServiceUnavailable)
		return
	}
	s.routes.ServeHTTP(w, r)
}

func (s *Server) forHost(serve func(http.ResponseWriter, *http.Request, *hostMedia)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if media, err := s.lookUp(func() *offer { return s.byToken[r.PathValue("token")] }); err == nil {
			serve(w, r, media)
		} else {
			http.NotFound(w, r)
		}
	}
}

func (s *Server) serveImage(w http.ResponseWriter, r *http.Request) {
	if image, found := s.published.Load().images[r.PathValue("name")]; found {
		s.send(w, r, image, nil)
	} else {
		http.NotFound(w, r)
	}
}

func (s *Server) serveHostImage(w http.ResponseWriter, r *http.Request, media *hostMedia) {
	if image, found := media.images[r.PathValue("name")]; found {
		s.send(w, r, image, media)
	} else {
		http.NotFound(w, r)
	}
}

func (s *Server) noteRootOnCD(w http.ResponseWriter, _ *http.Request, media *hostMedia) {
	s.options.Report(media.attempt, host.RootIsOnCD{})
	w.WriteHeader(http.StatusNoContent)
}

func serveRegistryVersion(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Docker-Distribution-API-Version", "registry/2.0")
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, "{}")
}

// serveAgent is the pull side of a registry, for one image. It has no tags: only a digest is safe over HTTP.
func (s *Server) serveAgent(w http.ResponseWriter, r *http.Request, media *hostMedia) {
	p := s.published.Load()
	kind, digest := r.PathValue("kind"), r.PathValue("digest")
	content, found := p.blobs[digest]
	code := "BLOB_UNKNOWN"
	if kind != "blobs" {
		content, code = p.manifest, "MANIFEST_UNKNOWN"
		found = kind == "manifests" && digest == p.agentDigest
	}
	if !found {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusNotFound)
		_, _ = fmt.Fprintf(w, `{"errors":[{"code":%q,"message":"only %s@%s is served"}]}`,
			code, repositoryName, p.agentDigest)
		return
	}
	w.Header().Set("Docker-Content-Digest", digest)
	s.send(w, r, content.shows(host.AgentImagePulled), media)
}
