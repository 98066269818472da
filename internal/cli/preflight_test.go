package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/depot"
)

func TestPreflightAgainstTheLab(t *testing.T) {
	server, err := lab.Start(lab.NewSpec("m0", 0))
	if err != nil {
		t.Fatal(err)
	}
	iso := filepath.Join(t.TempDir(), "live.iso")
	if err := os.WriteFile(iso, depot.Noise(1, 4096), 0o600); err != nil {
		t.Fatal(err)
	}
	images, err := depot.Start(depot.Options{ISO: iso})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		// Each of the script's three runs with the wrong password tries it once.
		writes, logins := server.BMC.Writes(), server.BMC.Logins()
		if len(writes) > 0 || logins.OpenSessions > 0 || logins.Refused != 3 {
			t.Errorf("writes %v, logins %+v", writes, logins)
		}
		server.Close()
		images.Close()
	})
	testscript.Run(t, testscript.Params{
		Files: []string{"testdata/preflight.txtar"},
		Setup: func(env *testscript.Env) error {
			env.Setenv("METALSTRAP_STREAM", images.StreamURL)
			env.Setenv("METALSTRAP_AGENT_IMAGE", images.AgentImage)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"depot-off": func(*testscript.TestScript, bool, []string) { images.SwitchOff() },
			"configure": func(ts *testscript.TestScript, _ bool, args []string) {
				account := server.BMC.Options()
				values := map[string]string{
					"ADDRESS": server.Port.Address("redfish-virtualmedia"), "MAC": server.BootMAC(), "USER": account.Username,
					"PASSWORD": map[string]string{"right": account.Password, "wrong": "canary"}[args[0]],
				}
				text := os.Expand(ts.ReadFile("template.yaml"), func(name string) string { return values[name] })
				ts.Check(os.WriteFile(ts.MkAbs("install-config.yaml"), []byte(text), 0o600))
			},
		},
	})
}
