//go:build vm

package appliance

import (
	"encoding/json"
	"fmt"
	"strings"

	golibvirt "github.com/digitalocean/go-libvirt"

	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// agentCommand asks QEMU's guest agent, which needs no network.
func (s *site) agentCommand(name string, arguments rig.Object, result any) error {
	domain, err := s.host.DomainLookupByName(vmName)
	if err != nil {
		return err
	}
	request, _ := json.Marshal(rig.Object{"execute": name, "arguments": arguments})
	reply, err := s.host.QEMUDomainAgentCommand(domain, string(request), int32(golibvirt.DomainAgentResponseTimeoutBlock), 0)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(reply[0]), &struct{ Return any }{result})
}

// inGuest runs a script as root in the VM, and returns its output.
func (s *site) inGuest(script string) string {
	s.t.Helper()
	var started struct{ PID int }
	s.Must(s.agentCommand("guest-exec", rig.Object{"path": "/bin/sh", "arg": []string{"-ec", "exec 2>&1\n" + script}, "capture-output": true}, &started))
	var ended struct {
		Exited   bool
		ExitCode int
		Output   []byte `json:"out-data"`
	}
	s.await("a script in the guest", func() bool {
		s.Must(s.agentCommand("guest-exec-status", rig.Object{"pid": started.PID}, &ended))
		return ended.Exited
	})
	if ended.ExitCode != 0 {
		s.t.Fatalf("in the guest, %q ended with %d: %s", script, ended.ExitCode, ended.Output)
	}
	return strings.TrimSpace(string(ended.Output))
}

func (s *site) expectInGuest(script, want string) {
	s.t.Helper()
	if got := s.inGuest(script); !strings.Contains(got, want) {
		s.t.Errorf("in the guest, %q printed %q, without %q", script, got, want)
	}
}

// changeVIP does keepalived's part.
func (s *site) changeVIP(verb string) {
	s.inGuest(fmt.Sprintf(`ip address %s %s/32 dev "$(ip -oneline route show to match %s | cut -d' ' -f3 | tail -n 1)"`, verb, vip, neighbour))
}

// standInPodman runs a container's command from /opt, as no Ironic image can be had.
const standInPodman = `#!/bin/sh
[ "$1" = run ] || exit 0
while [ "$1" != -- ]; do
	[ "$1" != --entrypoint ] || program=$2
	shift
done
shift 2
PATH=/opt/ironic/bin:$PATH exec "$program" "$@"
`

func (s *site) replaceIronicWithPodman() {
	s.inGuest("cd /usr/local/bin; rm ironic*; install -m 755 /dev/stdin podman <<'END'\n" + standInPodman + "END")
}

// ironicUnit is the control group of the Ironic that runs.
const ironicUnit = `cat $(grep -l 'single[p]rocess' /proc/[0-9]*/cmdline | sed s/cmdline/cgroup/)`
