package chaos

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
)

// Trap holds a request at each point that it hasn't met before, until the kill.
// A point is just before or just after one kind of changing request.
type Trap struct {
	// Wanted, if set, chooses among the points. It is asked once for each.
	Wanted func(point string) bool

	mu     sync.Mutex
	kinds  map[string]bool // of requests
	met    map[string]bool // points
	held   []string
	struck chan struct{} // closed after the kill that the held requests wait for
	off    bool
}

func before(request string) string { return "before " + request }
func after(request string) string  { return "after " + request }

// Before says whether the request was held for a kill, and must now be dropped.
func (t *Trap) Before(request string) bool { return t.hold(request, before(request)) }

// After is like Before for a request that has had its effect. Its reply must be dropped.
func (t *Trap) After(request string) bool { return t.hold(request, after(request)) }

func (t *Trap) hold(request, point string) bool {
	t.mu.Lock()
	if t.met == nil {
		t.met, t.kinds = map[string]bool{}, map[string]bool{}
	}
	if t.off || t.met[point] {
		t.mu.Unlock()
		return false
	}
	t.met[point], t.kinds[request] = true, true
	if t.Wanted != nil && !t.Wanted(point) {
		t.mu.Unlock()
		return false
	}
	if t.held == nil {
		t.struck = make(chan struct{})
	}
	t.held = append(t.held, point)
	struck := t.struck
	t.mu.Unlock()
	<-struck
	return true
}

func (t *Trap) holding() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.held)
}

// spring calls kill, and then releases the held requests. No other request passes meanwhile.
func (t *Trap) spring(kill func(points []string)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.held != nil {
		defer close(t.struck)
		points := t.held
		t.held = nil
		kill(points)
	}
}

func (t *Trap) arm(armed bool) {
	t.mu.Lock()
	t.off = !armed
	t.mu.Unlock()
	t.spring(func([]string) {})
}

// Met returns the points that requests have reached.
func (t *Trap) Met() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Sorted(maps.Keys(t.met))
}

// Missed returns the points whose request was seen, but not often enough to reach them.
func (t *Trap) Missed() (points []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for request := range t.kinds {
		if !t.met[after(request)] {
			points = append(points, after(request))
		}
	}
	slices.Sort(points)
	return points
}

// middleware traps the requests to which name gives a name.
func (t *Trap) middleware(name func(*http.Request) string) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			request := name(r)
			if request == "" {
				next.ServeHTTP(w, r)
				return
			}
			if t.Before(request) {
				panic(http.ErrAbortHandler)
			}
			reply := httptest.NewRecorder()
			next.ServeHTTP(reply, r)
			if reply.Code < http.StatusMultipleChoices && t.After(request) {
				panic(http.ErrAbortHandler)
			}
			send(w, reply)
		})
	}
}

func send(w http.ResponseWriter, reply *httptest.ResponseRecorder) {
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w)
}
