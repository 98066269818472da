package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestImagesFetchListVerifyAndPrune(t *testing.T) {
	r := releaseRig(t, 1)
	release, mirror := " --release-image "+r.Depot.ReleaseImage, r.Depot.Mirror
	expectCommand(t, r, 2, "images fetch", "pass --release-image")
	expectCommand(t, r, 2, "images fetch --only kernel"+release, "iso, agent, bootstrap and ironic")
	expectCommand(t, r, 2, "images verify", "there is no image cache")
	expectCommand(t, r, 2, "images fetsh", "unknown command")
	expectCommand(t, r, 2, "images import cluster/install-config.yaml", "not an image")
	expectCommand(t, r, 0, "images fetch"+release,
		mirror.ISO.SHA256, mirror.Bootstrap.UnpackedSHA256, "rhcos-live.iso: all ")
	r.Must(os.WriteFile(filepath.Join(r.Root, "old.iso"), depot.Noise(1, 5000), 0o644))
	expectCommand(t, r, 0, "images import old.iso")

	wantNames := func(want string) {
		t.Helper()
		var entries []struct{ Name string }
		r.Must(json.Unmarshal([]byte(expectCommand(t, r, 0, "images list --json").Stdout), &entries))
		if got := fmt.Sprint(entries); got != want {
			t.Fatalf("the cache holds %s, want %s", got, want)
		}
	}
	r.Depot.SwitchOff()
	expectCommand(t, r, 0, "images list", mirror.ISO.URL, "4.9 KiB")
	expectCommand(t, r, 0, "images prune")
	expectCommand(t, r, 1, "images prune"+release+"-typo", "nothing was removed")
	expectCommand(t, r, 0, "images prune --dry-run"+release, "Would remove old.iso")
	wantNames("[{bootstrap-vm.qcow2} {ironic} {ironic-agent} {old.iso} {release} {rhcos-live.iso}]")
	expectCommand(t, r, 0, "images prune"+release, "Removed old.iso")
	wantNames("[{bootstrap-vm.qcow2} {ironic} {ironic-agent} {release} {rhcos-live.iso}]")

	rotCachedFile(r, mirror.ISO.SHA256)
	expectCommand(t, r, 1, "images verify", "is damaged")
	expectCommand(t, r, 0, "images import live.iso", mirror.ISO.SHA256)
	expectCommand(t, r, 0, "images verify")
	expectCommand(t, r, 0, "images fetch"+release)
	expectCommand(t, r, 0, "images prune --all")
	wantNames("[]")
}

func TestImagesCrossAnAirGapWithOnlyAPullSecret(t *testing.T) {
	r := releaseRig(t, 1)
	registry, repository, _ := strings.Cut(r.Depot.ReleaseImage, "/")
	open := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: registry})
	guarded := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); password != "CANARY" {
			w.Header().Set("WWW-Authenticate", `Basic realm="lab"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		open.ServeHTTP(w, request)
	}))
	defer guarded.Close()
	address := guarded.Listener.Addr().String()
	release := " --release-image " + address + "/" + repository
	login := base64.StdEncoding.EncodeToString([]byte("me:CANARY"))
	pullSecret := `{"auths":{"` + address + `":{"auth":"` + login + `"}}}`
	must.Write(t, filepath.Join(r.Root, "pull-secret.txt"), "\ufeff"+pullSecret+"\r\n")
	must.Write(t, filepath.Join(r.Root, "wrong.txt"), "me:CANARY")

	// The connected machine has no install directory.
	fetch := func(code int, flags, want string) {
		t.Helper()
		cmd := r.Command(t.Context(), strings.Fields("images fetch --json --cache-dir usb"+release+flags)...)
		cmd.Env = append(cmd.Env, "METALSTRAP_DIR=")
		output, _ := cmd.Output()
		if cmd.ProcessState.ExitCode() != code || !json.Valid(output) || strings.Contains(string(output), "CANARY") {
			t.Errorf("with%s, it exits %d and prints %s", flags, cmd.ProcessState.ExitCode(), output)
		}
		must.Contain(t, string(output), want)
	}
	fetch(1, "", "no entry for "+address)
	fetch(2, " --pull-secret wrong.txt", "wrong.txt is not JSON")
	fetch(2, ` --pull-secret {"password":"CANARY"}`, "takes the name of a file")
	fetch(2, " --architecture sparc", "x86_64 or aarch64")
	fetch(1, " --pull-secret pull-secret.txt --architecture arm64", "aarch64")
	fetch(0, " --pull-secret pull-secret.txt", `"sha256": "`+r.Depot.Mirror.ISO.SHA256)

	r.Depot.SwitchOff()
	must.Run(t, "tar", "-C", r.Root, "-czf", filepath.Join(r.Root, "cache.tar.gz"), "usb")
	expectCommand(t, r, 0, "images import cache.tar.gz", "ironic-agent")
	expectCommand(t, r, 0, "images fetch"+release, r.Depot.Mirror.ISO.SHA256)
}

func TestImagesFetchExplainsABadMirror(t *testing.T) {
	t.Parallel()
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(1, 0)})
	mirror := r.Depot.Mirror
	mirror.Always(depot.Fault{Corrupt: true})
	result := expectCommand(t, r, 1, "images fetch", mirror.ISO.URL,
		"expected SHA-256 "+mirror.ISO.SHA256, "received have ")
	if !strings.HasPrefix(result.Stdout, "ironic-agent ") {
		t.Errorf("the agent should have been fetched regardless: %s", result)
	}
	mirror.Always(depot.Fault{})
	mirror.Inject(depot.Fault{StallAfter: 1000})
	expectCommand(t, r, 0, "images fetch --only iso --stall-timeout 3s",
		"stalled: nothing came for 3s", mirror.ISO.SHA256)
}

func TestASecondProcessWaitsAndResumesWhenTheFirstIsKilled(t *testing.T) {
	t.Parallel()
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(1, 0)})
	mirror := r.Depot.Mirror
	iso, err := os.Stat(filepath.Join(r.Root, "live.iso"))
	r.Must(err)
	mirror.Inject(depot.Fault{StallAfter: iso.Size() / 2})
	first := r.Command(t.Context(), "images", "fetch", "--only", "iso", "--stall-timeout", "1h")
	r.Must(first.Start())
	r.Await("half of the ISO", func() bool {
		partial, err := os.Stat(filepath.Join(r.CacheDir, "partial", mirror.ISO.SHA256))
		return err == nil && partial.Size() == iso.Size()/2
	})
	expectCommand(t, r, 1, "images prune --all", "another metalstrap is using")

	second := r.Command(t.Context(), "images", "fetch", "--only", "iso")
	log, err := os.Create(filepath.Join(r.Root, "second.log"))
	r.Must(err)
	defer log.Close()
	second.Stderr = log
	r.Must(second.Start())
	r.Await("the second process to want the ISO", func() bool {
		text, _ := os.ReadFile(log.Name())
		return strings.Contains(string(text), "rhcos-live.iso: ")
	})
	r.Must(first.Process.Kill())
	_ = first.Wait()
	r.Must(second.Wait())

	expectCommand(t, r, 0, "images verify", "Sound files: 2")
	mirror.Close()
	if mirror.Bytes() != iso.Size() {
		t.Errorf("the mirror sent %d bytes of an ISO of %d", mirror.Bytes(), iso.Size())
	}
}

func TestImagesFetchDrawsBarsOnATerminal(t *testing.T) {
	t.Parallel()
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(1, 0)})
	screen, terminal := r.OpenTerminal()

	r.Depot.Mirror.Inject(depot.Fault{DropAfter: 1000})
	cmd := r.Command(t.Context(), "images", "fetch", "--only", "iso,agent")
	cmd.Stderr = terminal
	r.Must(cmd.Start())
	terminal.Close()
	shown, _ := io.ReadAll(screen)
	r.Must(cmd.Wait())
	for _, want := range []string{"rhcos-live.iso ", "ironic-agent ", "[===========>] all ", "trying again"} {
		if !strings.Contains(string(shown), want) {
			t.Errorf("the terminal lacks %q:\n%s", want, shown)
		}
	}
}
