package ignition

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/stock"
)

const (
	masterMAC = "52:54:00:aa:00:01"
	workerMAC = "52:54:00:aa:00:02"
)

// installConfig ends inside platform.baremetal, so that a test can add to that.
const installConfig = `apiVersion: v1
baseDomain: test
metadata: {name: demo}
controlPlane: {replicas: 1}
compute: [{replicas: 1}]
networking: {machineNetwork: [{cidr: 127.1.0.0/20}]}
pullSecret: '{"auths":{}}'
platform:
  baremetal:
    apiVIPs: [127.1.0.5]
    ingressVIPs: [127.1.0.6]
    hosts:
    - {name: m0, role: master, bootMACAddress: "` + masterMAC + `",
       bmc: {address: "redfish-virtualmedia://127.0.0.1:1", username: u, password: p}}
    - {name: w0, role: worker, bootMACAddress: "` + workerMAC + `",
       bmc: {address: "redfish-virtualmedia://127.0.0.1:2", username: u, password: p}}
`

func stockIgnition(o stock.Options) string {
	o.Masters, o.Workers = map[string]string{"m0": masterMAC}, map[string]string{"w0": workerMAC}
	return stock.Ignition(o)
}

// options makes an install directory. An empty bootstrap leaves that file out.
func options(t testing.TB, bootstrap string, platform ...string) Options {
	t.Helper()
	dir := t.TempDir()
	write(t, dir+"/install-config.yaml", installConfig+"    "+strings.Join(platform, "\n    "))
	write(t, dir+"/master.ign", `{"ignition":{"version":"3.2.0"}}`)
	write(t, dir+"/auth/kubeadmin-password", "not for the VM")
	if bootstrap != "" {
		write(t, dir+"/bootstrap.ign", bootstrap)
	}
	directory, err := installconfig.Load(dir, "")
	must.Succeed(t, err)
	must.Succeed(t, directory.Problems.Err())
	program, err := ReadBinary(writeProgram(t, elf.EM_X86_64, elf.PT_LOAD), "x86_64")
	must.Succeed(t, err)
	return Options{Directory: directory, Binary: program}
}

// writeProgram writes the headers of a program with one segment.
func writeProgram(t testing.TB, machine elf.Machine, segment elf.ProgType) string {
	header := elf.Header64{Machine: uint16(machine), Version: 1, Phoff: 64, Phentsize: 56, Phnum: 1}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	var program bytes.Buffer
	must.Succeed(t, binary.Write(&program, binary.LittleEndian, header))
	must.Succeed(t, binary.Write(&program, binary.LittleEndian, elf.Prog64{Type: uint32(segment)}))
	path := filepath.Join(t.TempDir(), "metalstrap")
	write(t, path, program.String())
	return path
}

func build(t testing.TB, o Options) (*Result, document) {
	t.Helper()
	result, err := Build(o)
	must.Succeed(t, err)
	doc := decode(t, result.Config)
	must.Succeed(t, doc.validate())
	return result, doc
}

func decode(t testing.TB, text []byte) (doc document) {
	must.Succeed(t, json.Unmarshal(text, &doc.root))
	return doc
}

func (d document) read(t testing.TB, path string) string {
	t.Helper()
	text, err := content(d.file(path))
	must.Succeed(t, err)
	return string(text)
}

func write(t testing.TB, path, text string) {
	must.Succeed(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must.Succeed(t, os.WriteFile(path, []byte(text), 0o600))
}

func wantError(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}
