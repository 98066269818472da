package status

import (
	"crypto/subtle"
	"net/http"
	"strings"

	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// RequireToken lets through only requests that bear the token. A browser may give it as the
// password of any user, but only to read: it would send that along with another site's form too.
func RequireToken(token secret.String, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reads := r.Method == http.MethodGet || r.Method == http.MethodHead
		given, found := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		if !found && reads {
			_, given, found = r.BasicAuth()
		}
		if found && subtle.ConstantTimeCompare([]byte(given), []byte(token.Reveal())) == 1 {
			next.ServeHTTP(w, r)
			return
		}
		challenge := `Bearer realm="metalstrap"`
		if reads {
			challenge = `Basic realm="metalstrap: any user name, and the token as the password"`
		}
		w.Header().Set("WWW-Authenticate", challenge)
		http.Error(w, "the token is missing or wrong; it is in "+journal.StatusTokenFile+" in the state folder",
			http.StatusUnauthorized)
	})
}
