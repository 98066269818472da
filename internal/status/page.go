package status

import (
	"embed"
	"net/http"
	"time"
)

//go:embed page/*.html page/*.css page/*.js page/*.svg
var pageFiles embed.FS

// contentPolicy allows the page its own files and nothing else, and forbids its scripts to parse text as HTML.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// The page's request for the status is held for this long, and the page then asks again at once. So one is always
// under way when the daemon ends, and the page gets the last status.
const pageHold = 1500 * time.Millisecond

// ShutdownGrace is how long the endpoint's server must let requests finish when the daemon ends.
const ShutdownGrace = pageHold + time.Second

func addPage(mux *http.ServeMux) {
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, pageFiles, "page/index.html")
	})
	mux.Handle("GET /page/{file}", http.FileServerFS(pageFiles))
	mux.HandleFunc("GET /next/status", func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-time.After(pageHold):
		case <-r.Context().Done():
		}
		http.StripPrefix("/next", mux).ServeHTTP(w, r)
	})
}

func withBrowserRules(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
