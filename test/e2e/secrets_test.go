package e2e

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/cluster"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// canaries holds each planted secret in every form that is looked for, with its name.
type canaries map[string]string

func (c canaries) plant(name string, secrets ...string) {
	for _, secret := range secrets {
		c[secret], c[url.QueryEscape(secret)], c[base64.RawStdEncoding.EncodeToString([]byte(secret))] = name, name, name
	}
}

func (c canaries) in(text string) string {
	for form, name := range c {
		if strings.Contains(text, form) {
			return name
		}
	}
	return ""
}

func (c canaries) expectNone(t *testing.T, place, text string) {
	t.Helper()
	if name := c.in(text); name != "" {
		t.Errorf("%s is in %s", name, place)
	}
}

func TestPromise5SecretsStaySecret(t *testing.T) {
	t.Parallel()
	const proxyPassword, ignitionToken = "proxy-canary/7&c", "ignition-canary-93b"
	hosts, h := masters("good", "echoing")
	planted := canaries{}
	for _, host := range hosts {
		// Its plain end is looked for too, as no escaping changes that.
		planted.plant("a BMC password", host.Spec.BMC.Password)
		host.Spec.BMC.Password = `can"ary $x %s ` + host.Spec.BMC.Password
		planted.plant("a BMC password", host.Spec.BMC.Password, "admin:"+host.Spec.BMC.Password)
	}
	h["echoing"].Spec.BMC.Middleware = echoing(h["echoing"].Spec.BMC.Password)
	r := rig.ForTest(t, rig.Options{
		Hosts: hosts,
		// The path shows too that Ironic's config takes it as text.
		Root: filepath.Join(t.TempDir(), `a %b 'c' "d"`),
		Edit: func(config rig.Object) {
			proxy := url.URL{Scheme: "http", User: url.UserPassword("lab", proxyPassword), Host: "127.0.0.1:1"}
			config["proxy"] = rig.Object{"httpProxy": proxy.String(), "noProxy": "127.0.0.0/8"}
		},
	})
	api := cluster.ForTest(t, cluster.Options{}, r.Kubeconfig())
	r.Must(r.WriteFile("master.ign", fmt.Sprintf(
		`{"ignition":{"version":"3.2.0","config":{"merge":[{"source":"https://api.test/master?token=%s"}]}}}`,
		ignitionToken)))
	planted.plant("the pull secret", rig.PullPassword, "lab:"+rig.PullPassword)
	planted.plant("the proxy password", proxyPassword)
	planted.plant("the Ignition's token", ignitionToken)
	planted.plant("the cluster's token", api.AdminToken)

	r.Serve("--log-level=debug", "--bmc-timeout=5s", "--attempts=1")
	expectBlocked(t, awaitSettled(r).Host("echoing"), "your login was [redacted]")
	token, err := os.ReadFile(filepath.Join(r.StateDir, "status-token"))
	r.Must(err)
	planted.plant("the status token", strings.TrimSpace(string(token)))
	searchEverywhere(t, r, planted)

	r.Daemon().Stop()
	r.Hosts = hosts[:1]
	r.Must(r.WriteConfig())
	r.Serve("--log-level=debug")
	r.AwaitDone()
	searchEverywhere(t, r, planted)
	if _, err := os.Stat(filepath.Join(r.StateDir, "ironic")); err == nil {
		t.Error("Ironic's database outlived the hand-off")
	}
}

// echoing makes a BMC refuse each change with a hostile message that quotes the password.
func echoing(password string) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !redfish.IsWrite(r) {
				next.ServeHTTP(w, r)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"error": {"message": %q}}`, "your login was "+password+"\n\"%s %(x)s <b>")
		})
	}
}

func searchEverywhere(t *testing.T, r *rig.Test, planted canaries) {
	t.Helper()
	planted.expectNone(t, "the log", r.Log())
	planted.expectNone(t, "process arguments", fmt.Sprint(r.Children()))
	planted.expectNone(t, "the status command", r.Run("status").String())
	for _, path := range []string{"/", "/status", "/metrics", "/healthz", "/readyz"} {
		_, body, err := r.Get(path)
		r.Must(err)
		planted.expectNone(t, path, body)
	}
	boots := r.Host("good").History().Boots
	planted.expectNone(t, "the kernel arguments", fmt.Sprint(boots[0].Arguments))
	for name, content := range boots[0].Files {
		planted.expectNone(t, "the boot image's "+name, string(content))
	}
	for _, folder := range []string{r.StateDir, r.CacheDir} {
		r.Must(filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			content, readErr := os.ReadFile(path)
			info, statErr := os.Stat(path)
			if readErr != nil || statErr != nil {
				return nil // A folder, or a file that has just gone.
			}
			if info.Mode().Perm() != 0o600 || strings.HasSuffix(path, ".log") || entry.Name() == "journal.json" {
				planted.expectNone(t, path, string(content))
			}
			return err
		}))
	}
}
