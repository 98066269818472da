package e2e

import (
	"crypto/tls"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func expectCommand(t *testing.T, r *rig.Test, code int, arguments string, parts ...string) rig.Result {
	t.Helper()
	return r.Run(strings.Fields(arguments)...).Expect(t, code, parts...)
}

func expectRefusal(t *testing.T, r *rig.Test, code int, words string, flags ...string) {
	t.Helper()
	result := r.Run(slices.Concat([]string{"serve", "--exit-when-done"}, flags)...)
	if result.ExitCode != code || !strings.Contains(result.Stderr, words) {
		t.Errorf("want exit code %d and %q, got %s", code, words, result)
	}
}

func replyTo(t *testing.T, url string) int {
	t.Helper()
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	client := http.Client{Transport: transport}
	reply, err := client.Get(url)
	must.Succeed(t, err)
	reply.Body.Close()
	return reply.StatusCode
}
