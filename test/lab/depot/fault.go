package depot

import (
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// Fault is what goes wrong with one download. The zero Fault is none.
type Fault struct {
	// Status is sent in place of the file, with RetryAfter as that header.
	Status     int
	RetryAfter string
	// Redirect sends the client to this URL.
	Redirect string
	// DropAfter hangs up after so many bytes. StallAfter falls silent instead.
	DropAfter  int64
	StallAfter int64
	// Corrupt changes one byte.
	Corrupt bool
	// IgnoreRange sends the whole file, whatever was asked for.
	IgnoreRange bool
}

func (f Fault) serve(w http.ResponseWriter, r *http.Request, content io.ReadSeeker, sent *atomic.Int64) {
	switch {
	case f.Redirect != "":
		http.Redirect(w, r, f.Redirect, http.StatusFound)
	case f.Status != 0:
		if f.RetryAfter != "" {
			w.Header().Set("Retry-After", f.RetryAfter)
		}
		http.Error(w, http.StatusText(f.Status), f.Status)
	default:
		if f.IgnoreRange {
			r.Header.Del("Range")
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeContent(&faultyWriter{w, r, f, sent}, r, "", time.Time{}, content)
	}
}

type faultyWriter struct {
	http.ResponseWriter
	request *http.Request
	fault   Fault
	sent    *atomic.Int64
}

// ReadFrom receives the whole body from http.ServeContent, and keeps sendfile for a sound one.
func (w *faultyWriter) ReadFrom(body io.Reader) (int64, error) {
	if w.fault.Corrupt {
		body = &corrupter{Reader: body}
	}
	limit := max(w.fault.DropAfter, w.fault.StallAfter)
	if limit > 0 {
		body = io.LimitReader(body, limit)
	}
	n, err := io.Copy(w.ResponseWriter, body)
	w.sent.Add(n)
	if limit == 0 || n < limit {
		return n, err
	}
	_ = http.NewResponseController(w.ResponseWriter).Flush()
	if w.fault.StallAfter > 0 {
		<-w.request.Context().Done()
	}
	panic(http.ErrAbortHandler)
}

// corrupter changes the last byte of the first read, which leaves a file's magic number alone.
type corrupter struct {
	io.Reader
	done bool
}

func (c *corrupter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if n > 0 && !c.done {
		p[n-1] ^= 0xff
		c.done = true
	}
	return n, err
}
