package handoff_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/handoff"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must.Succeed(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func writeKubeconfig(t *testing.T, cluster, user string) string {
	return writeFile(t, fmt.Sprintf(`
current-context: admin
contexts: [{name: admin, context: {cluster: demo, user: admin}}]
clusters: [{name: demo, cluster: {%s}}]
users: [{name: admin, user: {%s}}]
`, cluster, user))
}

const aServer = `server: "https://127.0.0.1:1"`

func TestAKubeconfigMayNameFilesBesideIt(t *testing.T) {
	path := writeKubeconfig(t, aServer, "tokenFile: token")
	must.Succeed(t, os.WriteFile(filepath.Join(filepath.Dir(path), "token"), []byte("t"), 0o600))
	must.Succeed(t, handoff.CheckKubeconfig(path))
}

func TestPromise5ABadKubeconfigIsExplainedWithoutQuotingItsSecrets(t *testing.T) {
	t.Setenv("KUBECONFIG", writeKubeconfig(t, aServer, "token: t"))
	for path, want := range map[string]string{
		filepath.Join(t.TempDir(), "absent"):           "no such file",
		writeFile(t, ""):                               "no current-context",
		writeFile(t, "canary"):                         "cannot unmarshal",
		writeFile(t, "users:\n- user: {token: canary"): "line 2",
		writeFile(t, "{kind: Secret, apiVersion: v1, stringData: {a: canary}}"):                     "Secret",
		writeFile(t, "current-context: gone"):                                                       "gone",
		writeFile(t, "users: [{name: a, user: {token: canary}}, {name: a, user: {token: canary}}]"): "duplicate name",
		writeKubeconfig(t, aServer+`, proxy-url: "ftp://me:canary@127.0.0.1"`, ""):                  "proxy-url",
		writeKubeconfig(t, aServer+`, proxy-url: "http://me:a canary/@127.0.0.1"`, ""):              "proxy-url",
		writeKubeconfig(t, `server: "https://me:canary@127.0.0.1:port"`, ""):                        "127.0.0.1:port",
		writeKubeconfig(t, aServer, "client-certificate-data: YQ==, client-key-data: Y2FuYXJ5"):     "PEM",
		writeKubeconfig(t, aServer+", certificate-authority: absent.crt", "token: canary"):          "absent.crt",
	} {
		for _, err := range []error{
			handoff.CheckKubeconfig(path),
			newSite(1, 0, 0).records(t).Apply(t.Context(), path, handoff.Progress{}),
			handoff.WatchNodes(t.Context(), path, nil, nil, nil),
		} {
			got := fmt.Sprint(err)
			if !strings.Contains(got, path) || !strings.Contains(got, want) || strings.Contains(got, "canary") {
				t.Errorf("want %q, the path and no secret in: %s", want, got)
			}
		}
	}
}
