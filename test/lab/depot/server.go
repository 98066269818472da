package depot

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
)

// Server is what the mirror and the registry have in common: counters, a switch and faults.
type Server struct {
	// URL is http://127.0.0.1:PORT, and Host the same without the scheme.
	URL, Host string

	listener *httptest.Server
	off      atomic.Bool
	requests atomic.Int64
	bytes    atomic.Int64

	mutex  sync.Mutex
	queued []Fault
	always Fault
}

func (s *Server) start(handler http.HandlerFunc) {
	s.listener = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		if s.off.Load() {
			panic(http.ErrAbortHandler)
		}
		handler(w, r)
	}))
	s.URL, s.Host = s.listener.URL, s.listener.Listener.Addr().String()
}

// SetOff makes the server hang up on every request, or answer again.
func (s *Server) SetOff(off bool) { s.off.Store(off) }

// Requests counts all requests, answered or not.
func (s *Server) Requests() int64 { return s.requests.Load() }

// Bytes counts what was sent of images and layers.
func (s *Server) Bytes() int64 { return s.bytes.Load() }

// Inject spoils the next downloads of images or layers, with one fault each.
func (s *Server) Inject(faults ...Fault) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.queued = append(s.queued, faults...)
}

// Always spoils every download that Inject doesn't. The zero Fault ends that.
func (s *Server) Always(fault Fault) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.always = fault
}

// Close stops the server and breaks its connections.
func (s *Server) Close() {
	s.off.Store(true)
	s.listener.CloseClientConnections()
	s.listener.Close()
}

func (s *Server) nextFault() Fault {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.queued) == 0 {
		return s.always
	}
	fault := s.queued[0]
	s.queued = s.queued[1:]
	return fault
}

func (s *Server) download(w http.ResponseWriter, r *http.Request, content io.ReadSeeker) {
	var fault Fault
	if r.Method == http.MethodGet {
		fault = s.nextFault()
	}
	fault.serve(w, r, content, &s.bytes)
}
