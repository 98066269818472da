//go:build system

// Package images tests the shipped binary against a real registry and a real full disk.
package images

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/certificate"
	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

const password = "registry-canary-91c7"

// registry is Debian's docker-registry, with TLS and a password.
type registry struct {
	host, ca string
	client   *http.Client
	stop     func()
}

func startRegistry(t *testing.T, r *rig.Test) *registry {
	address, dir := lab.LoopbackAddress(), t.TempDir()
	from, until := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	pair, ca, err := certificate.SelfSigned("registry", net.ParseIP(address), from, until)
	r.Must(err)
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	r.Must(err)
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	r.Must(err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(ca))
	reg := &registry{host: address + ":15000", ca: ca}
	reg.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	for name, content := range map[string]string{
		"cert.pem": ca,
		"key.pem":  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
		"htpasswd": "lab:" + string(hash) + "\n",
		"config.yml": `{version: 0.1, log: {level: error, accesslog: {disabled: true}},
			storage: {filesystem: {rootdirectory: "` + dir + `/data"}},
			auth: {htpasswd: {realm: lab, path: htpasswd}},
			http: {addr: "` + reg.host + `", tls: {certificate: cert.pem, key: key.pem}}}`,
	} {
		r.Must(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	cmd := exec.Command("docker-registry", "serve", "config.yml")
	cmd.Dir, cmd.Stderr = dir, t.Output()
	reg.stop = must.Start(t, cmd)
	r.Await("the registry", func() bool {
		_, err := reg.send(http.MethodGet, "https://"+reg.host+"/v2/", "", nil)
		return err == nil
	})
	return reg
}

func (reg *registry) send(method, url, mediaType string, body []byte) (location string, err error) {
	request, err := http.NewRequest(method, url, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.SetBasicAuth("lab", password)
	request.Header.Set("Content-Type", mediaType)
	reply, err := reg.client.Do(request)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	if reply.StatusCode >= 300 {
		return "", fmt.Errorf("%s %s: %s", method, url, reply.Status)
	}
	return reply.Header.Get("Location"), nil
}

func (reg *registry) push(r *rig.Test, repository string, release depot.Release) {
	base := "https://" + reg.host + "/v2/" + repository
	for tag, image := range release {
		for digest, blob := range image.Blobs {
			upload, err := reg.send(http.MethodPost, base+"/blobs/uploads/", "", nil)
			r.Must(err)
			_, err = reg.send(http.MethodPut, upload+"&digest="+digest, "application/octet-stream", blob)
			r.Must(err)
		}
		_, err := reg.send(http.MethodPut, base+"/manifests/"+tag, image.MediaType, image.Manifest)
		r.Must(err)
	}
}

func basicAuth(password string) string {
	return base64.StdEncoding.EncodeToString([]byte("lab:" + password))
}

// expect also looks for the password, which no outcome may show.
func expect(t *testing.T, result rig.Result, code int, parts ...string) {
	t.Helper()
	result.Expect(t, code, parts...)
	said := result.Stdout + result.Stderr
	if strings.Contains(said, password) || strings.Contains(said, basicAuth(password)) {
		t.Fatalf("the password is shown: %s", result)
	}
}

// The release and its stream name servers that are off, as at a disconnected site.
func TestAMirrorRegistryWithTLSAndAPassword(t *testing.T) {
	noSources := []string{"METALSTRAP_STREAM=", "METALSTRAP_AGENT_IMAGE="}
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(1, 0), Env: noSources})
	reg, upstream := startRegistry(t, r), r.Depot.Registry.Host+"/upstream"
	options := depot.Options{ISO: filepath.Join(r.Root, "live.iso"), ISOInRelease: true}
	release, err := depot.NewRelease(upstream+"/art", r.Depot.Mirror.Stream, options)
	r.Must(err)
	reg.push(r, "ocp/mirror", release)
	r.Depot.SwitchOff()
	r.Must(r.WriteFile("bootstrap.ign", string(depot.BootstrapIgnition(upstream+"/release@"+release["release"].Digest()))))

	fetch := func(ca, authHost, password string) rig.Result {
		r.Edit = func(config rig.Object) {
			config["pullSecret"] = fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, authHost, basicAuth(password))
			config["additionalTrustBundle"] = ca
			config["imageDigestSources"] = []rig.Object{
				{
					"source": upstream + "/art", "mirrors": []string{reg.host + "/ocp/mirror"},
					"sourcePolicy": "NeverContactSource",
				},
				{
					"source": upstream + "/release", "mirrors": []string{reg.host + "/ocp/mirror"},
					"sourcePolicy": "NeverContactSource",
				},
			}
		}
		r.Must(r.WriteConfig())
		return r.Run("images", "fetch", "--only", "iso,agent")
	}
	expect(t, fetch("", reg.host, password), 1, "unknown authority", "additionalTrustBundle")
	expect(t, fetch(reg.ca, "other.test", password), 1, "pullSecret has no entry for "+reg.host)
	expect(t, fetch(reg.ca, reg.host, password+"-typo"), 1, reg.host+" refused the credentials in pullSecret")
	sums := []string{r.Depot.Mirror.ISO.SHA256, strings.TrimPrefix(release["ironic-agent"].Digest(), "sha256:")}
	expect(t, fetch(reg.ca, reg.host, password), 0,
		append(sums, "taking the live ISO from the release's machine-os-images")...)
	reg.stop()
	expect(t, fetch(reg.ca, reg.host, password), 0, sums...)

	if asked := r.Depot.Registry.Requests(); asked != 0 {
		t.Errorf("the source was asked %d times, despite NeverContactSource", asked)
	}
	r.Must(filepath.WalkDir(r.CacheDir, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		if bytes.Contains(content, []byte(password)) || bytes.Contains(content, []byte(basicAuth(password))) {
			t.Errorf("%s holds the password", path)
		}
		return err
	}))
}
