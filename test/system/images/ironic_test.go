//go:build system

package images

import (
	"fmt"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/podman"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// inDockerFormat gives an image the media types that OpenShift's have.
func inDockerFormat(image depot.Image) depot.Image {
	rename := strings.NewReplacer(
		"vnd.oci.image.manifest.v1+json", "vnd.docker.distribution.manifest.v2+json",
		"vnd.oci.image.config.v1+json", "vnd.docker.container.image.v1+json",
		"vnd.oci.image.layer.v1.tar+gzip", "vnd.docker.image.rootfs.diff.tar.gzip")
	image.MediaType = rename.Replace(image.MediaType)
	image.Manifest = []byte(rename.Replace(string(image.Manifest)))
	return image
}

// The image holds no Ironic, so each run ends as soon as podman has it, with podman's own words.
func TestIronicsImageReachesPodmanByEachRoute(t *testing.T) {
	engine := podman.New(t)
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(1, 0)})
	source := r.Depot.Registry.Host
	image := inDockerFormat(depot.NewImage("x86_64", depot.Files{"etc/os-release": []byte("ID=lab\n")}))
	r.Must(r.Depot.PublishIronic(image, source))
	r.Env = engine.Env()
	serve := func(args ...string) rig.Result {
		return r.Run(append([]string{"serve", "--exit-when-done"}, args...)...)
	}
	const notInImage = "executable file not found"

	expect(t, serve(), 1, "Ironic's image can't be pulled", "--release-image")
	r.Env = append(r.Env, "METALSTRAP_RELEASE_IMAGE="+r.Depot.ReleaseImage)

	t.Log("an image that the user has pulled is not downloaded")
	engine.Run("pull", "--tls-verify=false", source+"/"+depot.Repository+"@"+image.Digest())
	expect(t, serve(), 1, "Ironic won't start", notInImage)
	if cached := r.Run("images", "list").Stdout; strings.Contains(cached, image.Digest()[:20]) {
		t.Errorf("the cache has it too:\n%s", cached)
	}
	engine.Run("rmi", "--all")

	t.Log("from a mirror with a private CA and a password, of which podman knows nothing")
	mirror := startRegistry(t, r)
	mirror.push(r, depot.Repository, r.Depot.Release)
	r.Depot.Registry.SetOff(true)
	trustBundle := ""
	r.Edit = func(config rig.Object) {
		config["pullSecret"] = fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, mirror.host, basicAuth(password))
		config["additionalTrustBundle"] = trustBundle
		config["imageDigestSources"] = []rig.Object{
			{"source": source, "mirrors": []string{mirror.host}, "sourcePolicy": "NeverContactSource"},
		}
	}
	r.Must(r.WriteConfig())
	r.Env = append(r.Env, "METALSTRAP_AGENT_IMAGE=")
	expect(t, r.Run("preflight"), 1, "Ironic's image can't be pulled", "additionalTrustBundle")
	trustBundle = mirror.ca
	r.Must(r.WriteConfig())
	expect(t, serve(), 1, "Ironic won't start", notInImage)
	must.Contain(t, engine.Run("images"), "localhost/metalstrap-ironic")
	must.Contain(t, r.Run("images", "list").Stdout, image.Digest()[:20])
	if left := engine.Containers(); len(left) > 0 {
		t.Errorf("the containers %q are left", left)
	}
}
