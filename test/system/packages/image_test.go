//go:build system

package packages_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// goImage stands in for Go's own image, which is not pulled: this machine's Go and its caches are mounted into it.
const goImage = `FROM scratch
COPY ca-certificates.crt /etc/ssl/certs/
WORKDIR /tmp
ENV GOCACHE=/go/cache GOMODCACHE=/go/modules GOPROXY=off
`

func TestTheContainerImage(t *testing.T) {
	// The build inside takes the modules that this one has downloaded.
	rig.Isolated(t, func(t *testing.T) {
		source, commit := clone(t)
		storage, context := t.TempDir(), t.TempDir()
		t.Setenv("BUILDAH_ISOLATION", "chroot")
		global := []string{"--storage-driver", "vfs", "--root", storage + "/root", "--runroot", storage + "/run"}
		buildah := func(args ...string) string { return run(t, "", "buildah", slices.Concat(global, args)...) }

		must.Succeed(t, os.WriteFile(context+"/Containerfile", []byte(goImage), 0o644))
		run(t, "", "cp", "/etc/ssl/certs/ca-certificates.crt", context)
		buildah("build", "--pull-never", "--tag", "localhost/go", context)

		folders := strings.Split(run(t, "", "go", "env", "GOROOT", "GOCACHE", "GOMODCACHE"), "\n")
		builder := slices.Concat([]string{"buildah"}, global, []string{
			"build", "--pull-never", "--build-arg", "GO_IMAGE=localhost/go",
			"--volume", folders[0] + ":/usr/local/go:ro", "--volume", folders[1] + ":/go/cache",
			"--volume", folders[2] + ":/go/modules:ro",
		})
		run(t, source, "make", "image", "BUILDER="+strings.Join(builder, " "))

		container := buildah("from", "--pull-never", "localhost/metalstrap")
		must.Contain(t, buildah("run", container, "--", "/usr/local/bin/metalstrap", "version"), "commit "+commit+",")
		run(t, source, "cp", "config/virtual-media.yaml", context+"/install-config.yaml")
		must.Contain(t, buildah("run", "--volume", context+":/cluster", container,
			"--", "/usr/local/bin/metalstrap", "validate"),
			"The config is valid")
	})
}
