// Package ipmi gives a simulated server an IPMI port. The protocol is spoken by OpenIPMI's
// ipmi_sim, which has cipher suite 3 only and asks us about power and the boot device.
package ipmi

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
)

const lanConfig = `name "lab"
set_working_mc 0x20
startlan 1
  addr %s %s
  priv_limit admin
  allowed_auths_admin md5 straight
  guid 6d6574616c73747261702d6c61620001
endlan
chassis_control "%s"
user 2 true "%s" "%s" admin 32 md5 straight
`

// commands make one management controller that is a chassis device, with an inventory (FRU).
const commands = `mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02
mc_add_fru_data 0x20 0 256 data %s
mc_enable 0x20
`

// inventory is the FRU data that names the server, as the bytes of a command: a header, and a product area.
func inventory(serial string) string {
	const asText, endOfFields = 0xc0, 0xc1
	product := []byte{1, 0, 0}
	// The fields are the maker, name, part number, version, serial number, asset tag and file ID.
	for _, field := range []string{redfish.Manufacturer, "Simulated server", "", "", serial, "", ""} {
		product = append(product, asText|byte(len(field)))
		product = append(product, field...)
	}
	product = append(product, endOfFields)
	for len(product)%8 != 7 {
		product = append(product, 0)
	}
	product[1] = byte(len(product)/8 + 1)
	header := []byte{1, 0, 0, 0, 1, 0, 0}
	return fmt.Sprintf("% #x", append(withChecksum(header), withChecksum(product)...))
}

func withChecksum(area []byte) []byte {
	var sum byte
	for _, b := range area {
		sum += b
	}
	return append(area, -sum)
}

const hookScript = `#!/bin/bash
exec 3<>/dev/tcp/127.0.0.1/%d
echo "$*" >&3
while read -r line <&3; do echo "$line"; done
`

// Start serves IPMI for the server on a free port of the IP address, until the test ends.
// It returns the bmc.address.
func Start(t testing.TB, server *lab.Server, ip, username, password string) string {
	t.Helper()
	address := freePort(t, ip)
	_, port, _ := net.SplitHostPort(address)
	dir := t.TempDir()
	for name, content := range map[string]string{
		"hook":     fmt.Sprintf(hookScript, serveChassis(t, server)),
		"lan.conf": fmt.Sprintf(lanConfig, ip, port, filepath.Join(dir, "hook"), username, password),
		"commands": fmt.Sprintf(commands, inventory(server.BMC.Options().Serial)),
	} {
		must.Write(t, filepath.Join(dir, name), content)
	}
	cmd := exec.Command("ipmi_sim", "-n", "-c", "lan.conf", "-f", "commands", "-s", dir)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, t.Output(), t.Output()
	must.Start(t, cmd)
	must.Await(t, "ipmi_sim to answer", func() bool { return answers(address) })
	return "ipmi://" + address
}

func freePort(t testing.TB, ip string) string {
	conn, err := net.ListenPacket("udp", net.JoinHostPort(ip, "0"))
	must.Succeed(t, err)
	defer conn.Close()
	return conn.LocalAddr().String()
}

// answers asks for the channel's authentication capabilities, which takes no session.
func answers(address string) bool {
	conn, err := net.Dial("udp", address)
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	const (
		rmcpHeader = "\x06\x00\xff\x07"
		noSession  = "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x09"
		request    = "\x20\x18\xc8\x81\x00\x38\x8e\x04\xb5"
	)
	_, _ = conn.Write([]byte(rmcpHeader + noSession + request))
	_, err = conn.Read(make([]byte, 128))
	return err == nil
}
