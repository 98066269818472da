package lab

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vincent-petithory/dataurl"

	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
)

func buildISO(t *testing.T) (path string, iso *os.File) {
	path = filepath.Join(t.TempDir(), "live.iso")
	must.Succeed(t, coreos.BuildISO(path, coreos.Options{}))
	iso, err := os.Open(path)
	must.Succeed(t, err)
	t.Cleanup(func() { iso.Close() })
	return path, iso
}

func agentIgnition(image, ironic string) []byte {
	unit := fmt.Sprintf("[Service]\nExecStart=podman run --tls-verify=false --mount src=/a,dst=%s %s\n"+
		"[Install]\nWantedBy=multi-user.target\n", agentConfigPath, image)
	return fmt.Appendf(nil, `{"ignition":{"version":"3.2.0"},"storage":{"files":[{"path":"/a","contents":{"source":%q}}]},
		"systemd":{"units":[{"name":"agent.service","enabled":true,"contents":%q}]}}`,
		"data:,"+dataurl.EscapeString("api_url = "+ironic), unit)
}

// The end-to-end tests mean something only if the lab's servers can fail.
func TestABootGetsOnlyAsFarAsItsBytesAllow(t *testing.T) {
	path, iso := buildISO(t)
	images, err := depot.Start(depot.Options{ISO: path})
	must.Succeed(t, err)
	defer images.Close()
	root, err := coreos.ReadFile(iso, "images/pxeboot/rootfs.img")
	must.Succeed(t, err)
	stranger := httptest.NewUnstartedServer(http.NotFoundHandler())
	stranger.Config.ErrorLog = log.New(io.Discard, "", 0)
	stranger.StartTLS()
	defer stranger.Close()

	const metal = "ignition.firstboot ignition.platform.id=metal "
	rootURL := "coreos.live.rootfs_url=" + images.Mirror.Put("/root", root)
	repository := images.Registry.Host + "/" + depot.Repository
	byDigest := repository + "@" + images.AgentDigest
	for _, c := range []struct{ arguments, image, console string }{
		{metal, byDigest, "no kernel argument says where the root is"},
		{metal + "coreos.liveiso=x " + rootURL, byDigest, "the drive is empty"},
		{metal + "coreos.live.rootfs_url=" + images.Mirror.Put("/other", root[1:]), byDigest, "doesn't match the initramfs"},
		{rootURL, byDigest, "Ignition runs only with"},
		{metal + rootURL, repository + ":latest", "not a reference by digest"},
		{metal + rootURL, repository + "@sha256:" + strings.Repeat("0", 64), "404 Not Found"},
		{metal + rootURL, byDigest, "certificate signed by unknown authority"},
	} {
		t.Run(c.console, func(t *testing.T) {
			loaded, err := coreos.BootISO(iso, true)
			must.Succeed(t, err)
			loaded.Arguments, loaded.Files["config.ign"] = strings.Fields(c.arguments), agentIgnition(c.image, stranger.URL)
			spec := NewSpec("m0", 0)
			spec.PXE = func(context.Context, redfish.Boot) (*coreos.Boot, error) { return loaded, nil }
			server, err := Start(spec)
			must.Succeed(t, err)
			defer server.Close()
			server.BMC.SetBootDevice(redfish.PXE, false)
			must.Succeed(t, server.BMC.PowerOn())
			console := func() string { return fmt.Sprint(server.History().Events) }
			defer func() { t.Log(console()) }()
			must.Await(t, "that line on the console", func() bool { return strings.Contains(console(), c.console) })
		})
	}
}
