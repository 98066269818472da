package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/rig"
	"github.com/metalstrap/metalstrap/test/lab/siteironic"
)

func TestARunningIronicIsUsedAndItsOtherNodesAreLeftAlone(t *testing.T) {
	t.Parallel()
	hosts, h := masters("ours", "theirs")
	r := rig.ForTest(t, rig.Options{Hosts: hosts})
	site, err := siteironic.Start(t.TempDir())
	r.Must(err)
	t.Cleanup(site.Close)
	// The site has a node with one host's name, and the other's MAC.
	var foreign struct{ UUID string }
	r.Must(site.Call("POST", "/nodes", rig.Object{"name": "ours", "driver": "redfish"}, &foreign))
	r.Must(site.Call("POST", "/ports", rig.Object{"node_uuid": foreign.UUID, "address": h["theirs"].BootMAC()}, nil))
	allNodes := func() string {
		var nodes any
		r.Must(site.Call("GET", "/nodes/detail", nil, &nodes))
		return fmt.Sprint(nodes)
	}
	before := allNodes()

	r.Must(r.WriteFile("wrong-login", "site:mistyped"))
	wrongLogin := filepath.Join(r.Dir, "wrong-login")
	expectRefusal(t, r, 1, "--ironic-url", "--ironic-url", site.URL, "--ironic-credentials", wrongLogin)

	flags := []string{"--ironic-url", site.URL + "/v1/", "--ironic-credentials", site.CredentialsFile}
	daemon := r.Serve(flags...)
	expectBlocked(t, awaitSettled(r).Host("theirs"), "another manager")
	r.Must(h["theirs"].CheckUntouched())
	if code := replyTo(t, "https://"+r.IronicAddress()+"/v1/nodes"); code != 404 || len(r.Children()) > 0 {
		t.Errorf("the site's API is open through our port (%d), or we started %v", code, r.Children())
	}
	daemon.Stop()

	expectRefusal(t, r, 2, "must be removed there")
	writes := r.BMCWrites()
	r.Hosts = hosts[:1]
	r.Must(r.WriteConfig())
	if code := r.ServeToEnd(flags...); code != 0 || r.BMCWrites() != writes {
		t.Errorf("exit code %d, and %d writes to the BMC while its nodes were removed", code, r.BMCWrites()-writes)
	}
	r.ExpectInstalled()
	expectAgentBoots(t, h["ours"], 1)
	if after := allNodes(); after != before || strings.Contains(r.Log(), siteironic.Password) {
		t.Errorf("the site's nodes were\n%s\nand are\n%s", before, after)
	}
}
