package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// releaseRig has hosts, and no source of images until a test gives one.
func releaseRig(t *testing.T, masters int) *rig.Test {
	t.Parallel()
	noSources := []string{"METALSTRAP_STREAM=", "METALSTRAP_AGENT_IMAGE="}
	return rig.ForTest(t, rig.Options{Hosts: rig.Hosts(masters, 0), Env: noSources})
}

// rotCachedFile changes one bit, and leaves the size and the date as they were.
func rotCachedFile(r *rig.Test, sum string) {
	path := filepath.Join(r.CacheDir, "blobs", strings.TrimPrefix(sum, "sha256:"))
	info, err := os.Stat(path)
	r.Must(err)
	content, err := os.ReadFile(path)
	r.Must(err)
	content[len(content)/2] ^= 1
	r.Must(os.WriteFile(path, content, 0o644))
	r.Must(os.Chtimes(path, info.ModTime(), info.ModTime()))
}

// servedSum is the SHA-256 of what the daemon serves at path, or the status if that is not 200.
func servedSum(r *rig.Test, path string) string {
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	reply, err := client.Get(r.MediaURL() + path)
	r.Must(err)
	defer reply.Body.Close()
	content, err := io.ReadAll(reply.Body)
	r.Must(err)
	if reply.StatusCode != http.StatusOK {
		return fmt.Sprint(reply.StatusCode)
	}
	return depot.Sum(content)
}

func TestInstallFromTheReleaseImageAlone(t *testing.T) {
	r := releaseRig(t, 1)
	r.Depot.Mirror.Inject(depot.Fault{DropAfter: 100 << 10}, depot.Fault{Status: 503})
	r.Serve("--release-image", r.Depot.ReleaseImage)
	status := r.AwaitDone()
	r.ExpectInstalled()

	sums := map[string]string{}
	for _, image := range status.Images {
		if image.Bytes > 0 && image.Bytes == image.TotalBytes {
			sums[image.Name] = image.SHA256
		}
	}
	if sums["rhcos-live.iso"] != r.Depot.Mirror.ISO.SHA256 || "sha256:"+sums["ironic-agent"] != r.Depot.AgentDigest {
		t.Errorf("the status lacks a complete image: %s", status.JSON)
	}
}

func TestInstallFromACarriedCacheWithTheMirrorAndRegistryOff(t *testing.T) {
	r := releaseRig(t, 1)
	r.Must(r.WriteFile("bootstrap.ign", string(depot.BootstrapIgnition(r.Depot.ReleaseImage))))
	expectCommand(t, r, 0, "images fetch --cache-dir carried")
	r.Depot.SwitchOff()
	before := r.Depot.Requests()

	expectCommand(t, r, 0, "images import carried", r.Depot.Mirror.ISO.SHA256)
	r.Must(os.RemoveAll(filepath.Join(r.Root, "carried")))
	if code := r.ServeToEnd(); code != 0 {
		t.Fatalf("serve exited with %d", code)
	}
	r.ExpectInstalled()
	if made := r.Depot.Requests() - before; made != 0 {
		t.Errorf("a warm cache made %d requests", made)
	}
}

func TestPromise4OnlyVerifiedBytesAreServed(t *testing.T) {
	r := releaseRig(t, 1)
	r.Env = append(r.Env, "METALSTRAP_RELEASE_IMAGE="+r.Depot.ReleaseImage)
	mirror, agent := r.Depot.Mirror, r.Depot.Release["ironic-agent"]
	expectCommand(t, r, 0, "images fetch")
	rotCachedFile(r, mirror.ISO.SHA256)
	for digest := range agent.Blobs {
		rotCachedFile(r, digest)
	}
	expectCommand(t, r, 1, "images verify", "rhcos-live.iso: ", "ironic-agent: ", "is damaged")

	// While the mirror holds the new copy back, there is nothing to serve.
	mirror.Inject(depot.Fault{StallAfter: 1000})
	daemon := r.Serve("--stall-timeout", "1h")
	r.AwaitStatus("the ISO to be fetched again", isoUnderWay)
	if got := servedSum(r, "/images/rhcos-live.iso"); got != "503" || len(r.Host("m0").History().Boots) > 0 {
		t.Fatalf("with no sound ISO, the daemon served %s or booted a host", got)
	}
	daemon.Stop()

	// What was resumed is checked too.
	mirror.Always(depot.Fault{Corrupt: true})
	code := r.ServeToEnd()
	namesTheSum := strings.Contains(r.Log(), "expected SHA-256 "+mirror.ISO.SHA256)
	if code != 1 || !namesTheSum || len(r.Host("m0").History().Boots) > 0 {
		t.Fatalf("with a corrupt mirror, serve exited with %d or booted a host", code)
	}

	mirror.Always(depot.Fault{})
	r.Serve()
	r.AwaitDone()
	r.ExpectInstalled()
	expectCommand(t, r, 0, "images verify")
}

func isoUnderWay(s rig.Status) bool {
	for _, image := range s.Images {
		if image.Name == "rhcos-live.iso" && image.Bytes > 0 && image.Bytes < image.TotalBytes {
			return true
		}
	}
	return false
}
