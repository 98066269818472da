// Package bootmedia makes each host's boot images, and serves them and the agent's container image.
package bootmedia

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// Options configure a Server.
type Options struct {
	// Key makes each host's URLs unguessable. Keep it across restarts, as BMCs hold those URLs.
	Key secret.String
	// FullISO keeps the root in a host's ISO. By default the host fetches it over its own NIC.
	FullISO bool
	Log     *zap.Logger
	// Observe is told of each request for a host's own URLs, and about once a second during a
	// download. It is called concurrently, and holds up the download that calls it.
	Observe func(host.Sighting)
}

// Server is the http.Handler for all that hosts and BMCs fetch. It answers 503 until Publish.
type Server struct {
	options   Options
	routes    *http.ServeMux
	published atomic.Pointer[publication]
	// hosts maps tokens to *hostMedia.
	hosts sync.Map
}

// NewServer returns a server that has nothing to serve yet.
func NewServer(options Options) *Server {
	options.Log = cmp.Or(options.Log, zap.NewNop())
	if options.Observe == nil {
		options.Observe = func(host.Sighting) {}
	}
	s := &Server{options: options}
	s.routes = s.newRoutes()
	return s
}

// Publish starts serving a verified ISO and agent image. It can succeed once.
func (s *Server) Publish(iso imagecache.File, agent imagecache.Container) error {
	if s.options.Key.IsEmpty() {
		return errors.New("the image server has no key for its URLs")
	}
	p := &publication{}
	if err := p.open(iso, agent, s.options.FullISO); err != nil {
		return errors.Join(err, p.close())
	}
	if !s.published.CompareAndSwap(nil, p) {
		return errors.Join(errors.New("the images are already published"), p.close())
	}
	return nil
}

// Close releases the published files. Downloads that are under way fail.
func (s *Server) Close() error {
	if p := s.published.Load(); p != nil {
		return p.close()
	}
	return nil
}

// Add builds a host's images, or replaces them. After an error the host has none.
func (s *Server) Add(h host.Host, site Site) (Media, error) {
	p := s.published.Load()
	if p == nil {
		return Media{}, errors.New("the live ISO is not published yet")
	}
	token, paths := s.token(h.BootMAC), s.Paths(h)
	media, err := p.mediaFor(h, site, token, paths)
	if err != nil {
		s.Remove(h.BootMAC)
		return Media{}, fmt.Errorf("build the boot images of %s: %w", h.Name, err)
	}
	s.hosts.Store(token, media)
	return paths, nil
}

// Remove withdraws a host's images. From then on a PXE boot goes on to its next boot device.
func (s *Server) Remove(bootMAC string) { s.hosts.Delete(s.token(bootMAC)) }

func (s *Server) host(token string) (*hostMedia, bool) {
	value, _ := s.hosts.Load(token)
	media, found := value.(*hostMedia)
	return media, found
}
