package imagecache

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/test/lab/must"
)

func TestRetryWaitsLongOnlyForAServerThatAnswers(t *testing.T) {
	tooMany := &http.Response{StatusCode: 429, Header: http.Header{"Retry-After": {"100"}}}
	for name, c := range map[string]struct {
		err    error
		tries  int
		waited time.Duration
	}{
		"unreachable":   {errors.New("connection refused"), 3, 750 * time.Millisecond},
		"404":           {&StatusError{Code: 404}, 1, 0},
		"503":           {&StatusError{Code: 503}, 9, 63750 * time.Millisecond},
		"429, for 100s": {NewStatusError(tooMany), 9, 800 * time.Second},
		"429, for days": {&StatusError{Code: 429, RetryAfter: 72 * time.Hour}, 9, 8 * longestPause},
	} {
		synctest.Test(t, func(t *testing.T) {
			start, tries := time.Now(), 0
			err := Retry(t.Context(), zap.NewNop(), func() (bool, error) {
				tries++
				return false, c.err
			})
			if !errors.Is(err, c.err) || tries != c.tries || time.Since(start) != c.waited {
				t.Errorf("%s: %d tries in %s gave %v", name, tries, time.Since(start), err)
			}
		})
	}
}

// trickle is a server that sends one byte after each pause.
type trickle struct {
	pauses []time.Duration
	ctx    context.Context
}

func (s *trickle) RoundTrip(request *http.Request) (*http.Response, error) {
	s.ctx = request.Context()
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(s)}, s.pause(time.Second)
}

func (s *trickle) pause(length time.Duration) error {
	select {
	case <-s.ctx.Done():
		return s.ctx.Err()
	case <-time.After(length):
		return nil
	}
}

func (s *trickle) Read([]byte) (int, error) {
	if len(s.pauses) == 0 {
		return 0, io.EOF
	}
	pause := s.pauses[0]
	s.pauses = s.pauses[1:]
	return 1, s.pause(pause)
}

func TestOnlySilenceTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		read := func(pauses ...time.Duration) error {
			response, err := Watch(&trickle{pauses: pauses}, time.Minute).RoundTrip(&http.Request{})
			must.Succeed(t, err)
			defer response.Body.Close()
			time.Sleep(time.Hour) // a slow reader is not the server's fault
			_, err = io.ReadAll(response.Body)
			return err
		}
		must.Succeed(t, read(59*time.Second, 59*time.Second, 59*time.Second))
		must.FailWith(t, read(time.Second, 61*time.Second), "stalled: nothing came for 1m0s")
	})
}

func TestRedact(t *testing.T) {
	if got := Redact("https://me:pw@[::1]:8443/a%20b/c.iso?token=pw#pw"); got != "https://[::1]:8443/a%20b/c.iso" {
		t.Error(got)
	}
}

func FuzzRedact(f *testing.F) {
	for _, seed := range []string{"", "/", "1/", "?", "#", "@", "%", " ", ":", "1#/"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, start string) {
		for _, address := range []string{"http://me:" + start + "hunter2@mirror/x", "http://mirror/x?" + start + "hunter2"} {
			if got := Redact(address); strings.Contains(got, "hunter2") {
				t.Errorf("%q became %q", address, got)
			}
		}
	})
}
