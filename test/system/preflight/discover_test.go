//go:build system

package preflight_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestDiscoverUsesIPMIWhereThereIsNoRedfish(t *testing.T) {
	server, address := startIPMI(t, "127.0.0.1")
	binary, err := rig.Binary()
	must.Succeed(t, err)
	dir := t.TempDir()
	password := filepath.Join(dir, "password")
	must.Write(t, password, "\ufeffright\r\n")

	cmd := exec.CommandContext(t.Context(), binary,
		"discover", "-", "--dir", dir, "--write", "--username", "admin", "--password-file", password)
	cmd.Stdin = strings.NewReader(strings.TrimPrefix(address, "ipmi://"))
	must.Contain(t, must.Output(t, cmd), "IPMI answers, and Redfish doesn't", "needs-pxe, no-nic-listed")
	must.Contain(t, must.Read(t, filepath.Join(dir, "install-config.yaml")),
		"address: "+address+"\n", "provisioningNetwork: Managed")
	if writes := server.BMC.Writes(); len(writes) > 0 {
		t.Errorf("the BMC was asked to change %v", writes)
	}
}
