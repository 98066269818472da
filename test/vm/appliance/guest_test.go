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
	const noTimeout = int32(golibvirt.DomainAgentResponseTimeoutBlock)
	reply, err := s.host.QEMUDomainAgentCommand(domain, string(request), noTimeout, 0)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(reply[0]), &struct{ Return any }{result})
}

// inGuest runs a script as root in the VM, and returns its output.
func (s *site) inGuest(script string) string {
	s.t.Helper()
	var started struct{ PID int }
	command := rig.Object{"path": "/bin/sh", "arg": []string{"-ec", "exec 2>&1\n" + script}, "capture-output": true}
	s.Must(s.agentCommand("guest-exec", command, &started))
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
	device := fmt.Sprintf(`"$(ip -oneline route show to match %s | cut -d' ' -f3 | tail -n 1)"`, neighbour)
	s.inGuest(fmt.Sprintf("ip address %s %s/32 dev %s", verb, vip, device))
}

// reset restarts the VM as a power cut would. Only the daemon's state folder is kept.
func (s *site) reset() {
	domain, err := s.host.DomainLookupByName(vmName)
	s.Must(err)
	s.Must(s.host.DomainReset(domain, 0))
}

// ironicUnit prints the control group of the Ironic that runs.
const ironicUnit = `cat $(grep -l 'single[p]rocess' /proc/[0-9]*/cmdline | sed s/cmdline/cgroup/) </dev/null`
