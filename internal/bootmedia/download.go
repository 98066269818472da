package bootmedia

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/liveiso"
)

// download is the content behind one URL.
type download struct {
	view        func() liveiso.View
	contentType string
	etag        string
	modified    time.Time
	// milestone is how far a host has come when it reads this content.
	milestone host.Milestone
	// bootMark is the offset of a byte whose sending counts as a boot, or -1.
	bootMark int64
	// copiedWhole is set where a request for the whole file means that someone takes a copy, not that a host boots.
	copiedWhole bool
}

// newDownload derives the ETag from identity, which must name all that the bytes depend on.
func newDownload(view func() liveiso.View, identity ...string) download {
	sum := sha256.Sum256([]byte(strings.Join(identity, "\n")))
	return download{
		view:        view,
		contentType: "application/octet-stream",
		etag:        fmt.Sprintf(`"%x"`, sum[:16]),
		modified:    time.Now(),
		bootMark:    -1,
	}
}

func fixed(view liveiso.View) func() liveiso.View { return func() liveiso.View { return view } }

func (d download) shows(milestone host.Milestone) download {
	d.milestone = milestone
	return d
}

func (d download) bootsAt(offset int64) download {
	d.bootMark = offset
	return d
}

// send answers a request for content. media is nil for a URL that is no host's own.
func (s *Server) send(w http.ResponseWriter, r *http.Request, content download, media *hostMedia) {
	body := &transfer{view: content.view()}
	if media != nil {
		if ranges := r.Header.Get("Range"); content.copiedWhole && (ranges == "" || ranges == "bytes=0-") {
			content.bootMark = -1
		}
		body.meter = newMeter(func(event host.Reached) { s.options.Report(media.attempt, event) }, content)
		defer body.meter.finish()
	}
	// No BMC asks for several ranges at once, and each could restart the unpacking of a kernel.
	if strings.Contains(r.Header.Get("Range"), ",") {
		r.Header.Del("Range")
	}
	w.Header().Set("Content-Type", content.contentType)
	w.Header().Set("Etag", content.etag)
	http.ServeContent(w, r, "", content.modified, body)
	if body.failure != nil {
		s.options.Log.Error("cannot read an image from the cache",
			zap.String("client", r.RemoteAddr), zap.Error(body.failure))
	}
}

// transfer is one response's place in a view.
type transfer struct {
	view     liveiso.View
	position int64
	meter    *meter
	// failure is an error in reading the view, as opposed to a client that left.
	failure error
}

func (t *transfer) Read(buffer []byte) (int, error) {
	n, err := t.view.ReadAt(buffer, t.position)
	if err != nil && !errors.Is(err, io.EOF) {
		t.failure = err
	}
	t.advance(int64(n))
	return n, err
}

func (t *transfer) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += t.position
	case io.SeekEnd:
		offset += t.view.Size()
	}
	t.position = offset
	return offset, nil
}

func (t *transfer) advance(size int64) {
	if t.meter != nil {
		t.meter.count(t.position, size)
	}
	t.position += size
}
