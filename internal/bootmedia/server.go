// Package bootmedia makes each host's boot images, and serves them and the agent's container image.
package bootmedia

import (
	"cmp"
	"errors"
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
	// Report is told of each request for a host's own URLs, and about once a second during a
	// download. It is called concurrently, and holds up the download that calls it.
	Report func(host.Attempt, host.Event)
}

// Server is the http.Handler for all that hosts and BMCs fetch. It answers 503 until Publish.
type Server struct {
	options   Options
	routes    *http.ServeMux
	published atomic.Pointer[publication]

	mu      sync.Mutex
	byHost  map[host.ID]*offer
	byToken map[string]*offer
	byMAC   map[string]*offer
}

// offer is one attempt's images, which are built when they are first needed. So a host that was booting when
// the daemon restarted finds its images the moment that they are published.
type offer struct {
	token, bootMAC string
	build          func() (*hostMedia, error)
}

// NewServer returns a server that has nothing to serve yet.
func NewServer(options Options) *Server {
	options.Log = cmp.Or(options.Log, zap.NewNop())
	if options.Report == nil {
		options.Report = func(host.Attempt, host.Event) {}
	}
	s := &Server{
		options: options, byHost: map[host.ID]*offer{}, byToken: map[string]*offer{}, byMAC: map[string]*offer{},
	}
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

// Add offers the images of an attempt, in place of any that the host had. It does no I/O.
func (s *Server) Add(h host.Host, attempt host.Attempt, site Site) {
	added := &offer{token: s.token(attempt), bootMAC: h.BootMAC}
	added.build = sync.OnceValues(func() (*hostMedia, error) {
		return s.published.Load().mediaFor(h, attempt, site, added.token)
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(attempt.Host)
	s.byHost[attempt.Host] = added
	s.byToken[added.token] = added
	s.byMAC[added.bootMAC] = added
}

// Build makes the images that Add has offered, and says why it can't.
func (s *Server) Build(attempt host.Attempt) error {
	_, err := s.lookUp(func() *offer { return s.byToken[s.token(attempt)] })
	return err
}

// Remove withdraws a host's images. From then on a PXE boot goes on to its next boot device.
func (s *Server) Remove(id host.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(id)
}

func (s *Server) remove(id host.ID) {
	removed := s.byHost[id]
	if removed == nil {
		return
	}
	delete(s.byHost, id)
	delete(s.byToken, removed.token)
	// After a correction of the config, the MAC may be another host's by now.
	if s.byMAC[removed.bootMAC] == removed {
		delete(s.byMAC, removed.bootMAC)
	}
}

// lookUp returns the images of the offer that find returns. It holds s.mu for find, and not while it builds them.
func (s *Server) lookUp(find func() *offer) (*hostMedia, error) {
	s.mu.Lock()
	found := find()
	s.mu.Unlock()
	switch {
	case s.published.Load() == nil:
		return nil, errors.New("the live ISO is not published yet")
	case found == nil:
		return nil, errors.New("no images are offered for this attempt")
	default:
		return found.build()
	}
}
