package imagecache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/cavaliergopher/grab/v3"
	"go.uber.org/zap"
)

const reportInterval = 100 * time.Millisecond

// transfer has grab append a URL's bytes to a file, over as many connections as that takes.
// It is grab's HTTP client, so that every reply continues exactly where the file ends,
// and grab's rate limiter, which is the one hook that is called after each write.
type transfer struct {
	Download
	cache    *Cache
	to       *growingFile
	total    int64
	reported time.Time
}

func (t *transfer) run(ctx context.Context) error {
	t.total = t.Size
	client := &grab.Client{HTTPClient: t, UserAgent: "metalstrap", BufferSize: bufferSize}
	return Retry(ctx, t.Log.With(zap.String("url", Redact(t.URL))), func() (progressed bool, err error) {
		request, err := grab.NewRequest(t.to.file.Name(), t.URL)
		if err != nil {
			return false, Permanent(errors.New("not a URL"))
		}
		request.RateLimiter, request.IgnoreRemoteTime = t, true
		before := t.to.length()
		t.to.resumed = t.to.resumed || before > 0
		err = client.Do(request.WithContext(ctx)).Err()
		after := t.to.length()
		if err == nil && after < t.total && after > before {
			err = fmt.Errorf("the server stopped after %d of %d bytes", after, t.total)
		}
		t.Report(after, t.total)
		return after > before, WithoutURL(err)
	})
}

// WaitN never waits.
func (t *transfer) WaitN(_ context.Context, written int) error {
	t.to.grew(written)
	size := t.to.length()
	if t.Size > 0 && size > t.Size {
		return Permanent(fmt.Errorf("the server sends more than the %d bytes expected", t.Size))
	}
	if time.Since(t.reported) >= reportInterval {
		t.reported = time.Now()
		t.Report(size, t.total)
	}
	return nil
}

// Do answers grab's HEAD by itself. It only asks whether to resume, and one that was
// refused, or redirected to a URL signed for HEAD, would cost all that has come so far.
func (t *transfer) Do(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodHead {
		header := http.Header{"Accept-Ranges": {"bytes"}}
		return &http.Response{
			StatusCode: http.StatusOK, Header: header, ContentLength: -1, Body: http.NoBody, Request: request,
		}, nil
	}
	offset := t.to.length()
	if offset == 0 {
		request.Header.Del("Range")
	}
	response, err := t.Client.Do(request)
	if err != nil {
		return nil, err
	}
	if err := t.align(response, offset); err != nil {
		response.Body.Close()
		return nil, err
	}
	return response, nil
}

// align makes response's body start at offset.
func (t *transfer) align(response *http.Response, offset int64) error {
	var start, end, total int64
	switch {
	case response.StatusCode == http.StatusOK:
		total = response.ContentLength
	case response.StatusCode == http.StatusPartialContent:
		contentRange := response.Header.Get("Content-Range")
		parsed, _ := fmt.Sscanf(contentRange, "bytes %d-%d/%d", &start, &end, &total)
		if parsed < 2 || start < 0 || start > offset {
			return Permanent(fmt.Errorf("asked for the bytes from %d on, and got the range %.60q", offset, contentRange))
		}
	case response.StatusCode == http.StatusRequestedRangeNotSatisfiable && offset > 0:
		// Everything is here already, or the checksum will say otherwise.
		response.Body.Close()
		response.StatusCode, response.Body, response.ContentLength = http.StatusOK, http.NoBody, -1
		return nil
	default:
		return NewStatusError(response)
	}
	t.total = max(t.Size, total)
	response.ContentLength = -1
	if err := t.cache.checkRoom(t.total - offset); err != nil {
		return err
	}
	if _, err := io.CopyN(io.Discard, response.Body, offset-start); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}
