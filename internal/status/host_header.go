package status

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// refuseForeignNames keeps a web page from reading the loopback port, which needs no token, by pointing a name
// of its own at 127.0.0.1. The browser then sends that name as the Host header.
func refuseForeignNames(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		if r.TLS == nil && local != nil && local.IP.IsLoopback() && !isAddressOrLocalhost(r.Host) {
			http.Error(w, "this port answers only to its address or to localhost; a proxy must send that as the Host header",
				http.StatusMisdirectedRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func isAddressOrLocalhost(hostHeader string) bool {
	name := (&url.URL{Host: hostHeader}).Hostname()
	_, err := netip.ParseAddr(name)
	return err == nil || name == "" || strings.EqualFold(strings.TrimSuffix(name, "."), "localhost")
}
