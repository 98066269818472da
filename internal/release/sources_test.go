package release

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"golang.org/x/text/encoding/unicode"

	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func sampleStream() []byte {
	file := depot.Artifact{URL: "https://mirror.test/file", SHA256: depot.Sum(nil)}
	return depot.Stream("x86_64", file, file)
}

func TestCheckSaysWhatToPass(t *testing.T) {
	const agent = "registry.test/agent:1"
	stream := func(old, replacement string) Sources {
		return Sources{AgentImage: agent,
			Stream: writeFile(t, "s.json", []byte(strings.Replace(string(sampleStream()), old, replacement, 1)))}
	}
	for want, sources := range map[string]Sources{
		"pass --release-image":                   {},
		"agent's image is still missing":         {Stream: "fcos-next"},
		"prints it), or --stream":                {AgentImage: agent},
		"names no release image":                 {BootstrapIgnition: writeFile(t, "bootstrap.ign", []byte("{}"))},
		"not an Ignition config":                 {BootstrapIgnition: writeFile(t, "bootstrap.ign", []byte("[]"))},
		`"4.20" is neither REGISTRY/NAME:TAG`:    {ReleaseImage: "4.20"},
		"a password belongs in pullSecret":       {ReleaseImage: "me:hunter2@registry.test/release:1"},
		"none of the names fcos-next":            {Stream: "me:hunter2@mirror.test/stream.json", AgentImage: agent},
		"not a valid http:// or https:// URL":    {Stream: "ftp://me:hunter2@mirror.test/", AgentImage: agent},
		"not CoreOS stream metadata":             stream("{", "<html>"),
		`no images for x86_64, only for ["z80"]`: stream("x86_64", "z80"),
		"no live ISO":                            stream(`"iso"`, `"pxe"`),
		"can't be verified":                      stream(depot.Sum(nil), "../format"),
		"larger than the limit of 16 MiB":        stream("{", strings.Repeat(" ", documentLimit)),
	} {
		err := sources.Check()
		must.FailWith(t, err, want)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v holds the password", err)
		}
	}
}

func TestPublishedStreams(t *testing.T) {
	for _, c := range []struct{ file, architecture, iso, bootstrap string }{
		{"rhcos-stream-trimmed.json", "x86_64", "live-iso.x86_64.iso", "qemu.x86_64.qcow2.gz"},
		{"rhcos-stream-trimmed.json", "aarch64", "live-iso.aarch64.iso", "qemu.aarch64.qcow2.gz"},
		{"fcos-stream.json", "x86_64", "live.x86_64.iso", "qemu.x86_64.qcow2.xz"},
	} {
		// As PowerShell's > saves it.
		text := valueOf[[]byte](t)(unicode.UTF16(unicode.LittleEndian,
			unicode.UseBOM).NewEncoder().Bytes(valueOf[[]byte](t)(os.ReadFile("testdata/" + c.file))))
		for _, path := range []string{"testdata/" + c.file, writeFile(t, c.file, text)} {
			found := valueOf[*catalog](t)(Sources{Stream: path,
				Config: &installconfig.Config{Architecture: c.architecture}}.readStreamFile())
			if !strings.HasSuffix(found.LiveISO.URL, c.iso) || !strings.HasSuffix(found.Bootstrap.URL, c.bootstrap) {
				t.Errorf("%s gives %+v and %+v", path, found.LiveISO, found.Bootstrap)
			}
		}
	}
}

func TestLocations(t *testing.T) {
	digest := "@sha256:" + depot.Sum(nil)
	mirrors := []installconfig.Mirror{
		{Source: "q.test/ocp", Mirrors: []string{"a.test/wide"}},
		{Source: "q.test/ocp/release", Mirrors: []string{"a.test/one", "b.test/two"}},
		{Source: "q.test/ocp/release", Mirrors: []string{"b.test/two", "c.test/three"}},
		{Source: "*.example.test", Mirrors: []string{"a.test/any"}},
		{Source: "x.example.test", Mirrors: []string{"a.test"}, NeverContactSource: true},
		{Source: "docker.io/metal", Mirrors: []string{"a.test/hub"}, NeverContactSource: true},
	}
	for text, want := range map[string]string{
		"q.test/ocp/release" + digest:     "[a.test/one b.test/two c.test/three q.test/ocp/release]",
		"q.test/ocp/release-art" + digest: "[a.test/wide/release-art q.test/ocp/release-art]",
		"q.test/ocp2/release" + digest:    "[q.test/ocp2/release]",
		"q.test/ocp/release:4":            "[q.test/ocp/release:4]",
		"y.example.test/ab" + digest:      "[a.test/any/ab y.example.test/ab]",
		"x.example.test/ab" + digest:      "[a.test/ab]",
		"docker.io/metal/agent" + digest:  "[a.test/hub/agent]",
		"x.example.test/ab:4":             "[]",
	} {
		found, err := locations(valueOf[name.Reference](t)(parseReference(text)), mirrors)
		if got := strings.ReplaceAll(fmt.Sprint(found), digest, ""); got != want || (err != nil) != (want == "[]") {
			t.Errorf("%s is looked for at %s, want %s: %v", text, got, want, err)
		}
	}
}

func TestTheMostSpecificCredentialsAreUsed(t *testing.T) {
	pullSecret := secret.New(`{"auths": {
		"q.test": {"auth": "aG9zdDpw"}, "q.test/team": {"username": "team", "password": "p"},
		"https://index.docker.io/v1/": {"auth": "aHViOnA="}, "unused.test": {"auth": "not base64"}}}`)
	for repository, want := range map[string]string{
		"q.test/teams/ab": "host", "q.test/team/ab": "team", "docker.io/metal/ab": "hub", "q.test:5000/ab": "",
		"q.test.other.test/ab": "",
	} {
		auth := valueOf[authn.Authenticator](t)(credentials(pullSecret,
			valueOf[name.Repository](t)(name.NewRepository(repository))))
		if got := valueOf[*authn.AuthConfig](t)(auth.Authorization()).Username; got != want {
			t.Errorf("%s is pulled as %q, want %q", repository, got, want)
		}
	}
}

func FuzzDocuments(f *testing.F) {
	f.Add(sampleStream())
	f.Add([]byte(`{"spec": {"tags": [{"name": "ironic", "from": {"name": "r.test/a:1"}}]}, "data": {"stream": "{}"}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		_, _ = parseOSImage(string(text))
		_, _ = parseRelease(map[string][]byte{referencesFile: text, bootImagesFile: text}, "x86_64")
		var found catalog
		if found.readStream(text, "x86_64") == nil && !imagecache.ValidSum(found.LiveISO.SHA256) {
			t.Errorf("accepted %+v", found.LiveISO)
		}
	})
}
