//go:build system

package media_test

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

// runScript runs a host's script with stand-ins for the commands that would change this machine or
// reach another, and returns what it printed.
func runScript(t *testing.T, script string, standIns map[string]string, environment ...string) string {
	t.Helper()
	folder := t.TempDir()
	for name, body := range standIns {
		must.Write(t, folder+"/"+name, "#!/bin/sh\n"+body+"\n")
	}
	command := exec.CommandContext(t.Context(), "/bin/sh", script)
	command.Env = append(environment, "PATH="+folder+":/usr/bin")
	return must.Output(t, command)
}

func TestAHostsScripts(t *testing.T) {
	root := liveRoot(t)
	applyIgnition(t, unpackArchive(t, hostISO(t, labISO(t), false, installconfig.Config{}))+"/config.ign", root)

	t.Run("only a clock that is far behind is set", func(t *testing.T) {
		const ours, day = 1735689600, 86400
		for offset, want := range map[int]string{-400 * day: "set @1735689600\n", -3600: "", 400 * day: ""} {
			got := runScript(t, root+"/etc/catch-up-clock.sh", map[string]string{
				"curl": `printf 'HTTP/1.1 200 OK\r\nDate: Wed, 01 Jan 2025 00:00:00 GMT\r\n\r\n'`,
				"date": fmt.Sprintf(`case "$2" in -d) exec /usr/bin/date "$@" ;; -s) echo set "$3" ;; *) echo %d ;; esac`,
					ours+offset),
			})
			if got != want {
				t.Errorf("a clock that is off by %d s: got %q, want %q", offset, got, want)
			}
		}
	})

	t.Run("a host is never left as localhost", func(t *testing.T) {
		for _, test := range []struct{ current, fromDHCPv6, want string }{
			{"localhost.localdomain", "", "--transient set-hostname -- m0\n"},
			{"localhost", "short", "--transient set-hostname -- m0\n"},
			{"localhost", "a.example.com", "--static --transient set-hostname -- a.example.com\n"},
			{"from-dns", "", ""},
		} {
			got := runScript(t, root+"/etc/NetworkManager/dispatcher.d/01-hostname",
				map[string]string{"uname": "echo " + test.current, "hostnamectl": `echo "$@"`}, "DHCP6_FQDN_FQDN="+test.fromDHCPv6)
			if got != test.want {
				t.Errorf("%+v: got %q", test, got)
			}
		}
	})
}
