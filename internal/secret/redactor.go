package secret

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// shortest is the length below which a secret isn't searched for: masking
// every "a" would ruin the text, and show what the secret is.
const shortest = 4

// tokenInURL finds the secrets that we are never told, such as the agent's token in Ironic's errors.
var tokenInURL = regexp.MustCompile(`(token=)[^&\s'"]+`)

// Redactor masks known secrets in text that others wrote, such as Ironic's log or a BMC's reply.
// The zero value knows none. It is safe for concurrent use.
type Redactor struct {
	mu       sync.Mutex
	forms    map[string]bool
	replacer *strings.Replacer
}

// Add makes the redactor mask each secret: plain, in base64, URL-encoded and JSON-escaped.
func (r *Redactor) Add(secrets ...String) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.forms == nil {
		r.forms = map[string]bool{}
	}
	for _, s := range secrets {
		plain := s.Reveal()
		if len(plain) < shortest {
			continue
		}
		asJSON, _ := json.Marshal(plain)
		// Go's JSON escapes & < and >, and Python's instead all that isn't ASCII.
		for _, quoted := range []string{string(asJSON), strconv.Quote(plain), strconv.QuoteToASCII(plain)} {
			r.forms[quoted[1:len(quoted)-1]] = true
		}
		for _, form := range []string{
			plain, url.QueryEscape(plain), url.PathEscape(plain), base64.RawStdEncoding.EncodeToString([]byte(plain)),
		} {
			r.forms[form] = true
		}
	}
	r.replacer = nil
}

// Redact returns text with every known secret masked.
func (r *Redactor) Redact(text string) string {
	r.mu.Lock()
	if r.replacer == nil {
		// Longest first, so that a secret which begins with another is masked whole.
		forms := slices.SortedFunc(maps.Keys(r.forms), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
		var pairs []string
		for _, form := range forms {
			pairs = append(pairs, form, Mask)
		}
		r.replacer = strings.NewReplacer(pairs...)
	}
	replacer := r.replacer
	r.mu.Unlock()
	return tokenInURL.ReplaceAllString(replacer.Replace(text), "${1}"+Mask)
}

// Writer returns a writer that passes whole lines on to w, redacted.
func (r *Redactor) Writer(w io.Writer) io.Writer { return &lineWriter{redactor: r, out: w} }

type lineWriter struct {
	redactor *Redactor
	out      io.Writer

	mu      sync.Mutex
	pending []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending = append(w.pending, p...)
	end := bytes.LastIndexByte(w.pending, '\n') + 1
	if end == 0 {
		return len(p), nil
	}
	_, err := io.WriteString(w.out, w.redactor.Redact(string(w.pending[:end])))
	w.pending = slices.Clone(w.pending[end:])
	return len(p), err
}
