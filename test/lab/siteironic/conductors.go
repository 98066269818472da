package siteironic

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/component"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

// scaledConfig is read after config, by the API and by each conductor. The times are shorter than Ironic's own,
// with which a dead conductor's nodes wait up to two minutes for another.
const scaledConfig = `[DEFAULT]
host = %[1]s
rpc_transport = json-rpc
hash_ring_reset_interval = 3
[json_rpc]
host_ip = %[1]s
auth_strategy = noauth
[api]
api_workers = 1
[database]
connection = mysql+pymysql://ironic@/ironic?unix_socket=%[2]s
[conductor]
heartbeat_interval = 3
heartbeat_timeout = 30
check_provision_state_interval = 5
`

// entryPoint starts one of Ironic's programs, for which the lab's folder has no script.
const entryPoint = "import sys; from ironic.cmd.%s import main; sys.exit(main())"

// Scaled is an Ironic as a large site runs it: an API, and conductors that share the nodes through MariaDB.
// It ends with the test.
type Scaled struct {
	*Service
	Conductors []Conductor
}

// Conductor is one process that manages some of the nodes.
type Conductor struct {
	// Name is what a node's reservation calls it.
	Name string
	cmd  *exec.Cmd
}

// Kill ends the conductor as a crash does, so that it neither signs off nor releases its locks.
func (c Conductor) Kill() error { return c.cmd.Process.Kill() }

// StartScaled returns once the API lists every conductor.
func StartScaled(t testing.TB, conductors int) *Scaled {
	t.Helper()
	bin, err := component.IronicBin()
	must.Succeed(t, err)
	// A folder named after the test may be too long for a socket's path.
	dir, err := os.MkdirTemp("", "metalstrap-site-")
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, os.RemoveAll(dir)) })
	service, err := configure(dir)
	must.Succeed(t, err)
	socket := startMariaDB(t, dir)

	arguments := func(name string) []string {
		own := filepath.Join(dir, name+".conf")
		must.Write(t, own, fmt.Sprintf(scaledConfig, name, socket))
		return []string{"--config-file", filepath.Join(dir, configFile), "--config-file", own}
	}
	start := func(module, name string) *exec.Cmd {
		program := []string{"-P", "-c", fmt.Sprintf(entryPoint, module)}
		cmd := exec.Command(filepath.Join(bin, "ironic-python"), slices.Concat(program, arguments(name))...)
		startUntilCleanup(t, cmd, filepath.Join(dir, name+".log"))
		return cmd
	}
	api := lab.LoopbackAddress()
	must.Run(t, filepath.Join(bin, "ironic-dbsync"), append(arguments(api), "create_schema")...)
	start("api", api)
	s := &Scaled{Service: service}
	for range conductors {
		// The API reaches a conductor at its name.
		name := lab.LoopbackAddress()
		s.Conductors = append(s.Conductors, Conductor{Name: name, cmd: start("conductor", name)})
	}
	must.Await(t, "the conductors to sign on", func() bool {
		var reply struct{ Drivers []struct{ Hosts []string } }
		err := s.Call("GET", "/drivers", nil, &reply)
		return err == nil && len(reply.Drivers) > 0 && len(reply.Drivers[0].Hosts) == conductors
	})
	return s
}
