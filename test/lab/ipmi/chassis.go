package ipmi

import (
	"bufio"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
)

// serveChassis answers ipmi_sim's hook on the loopback port that it returns.
func serveChassis(t testing.TB, server *lab.Server) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			request, _ := bufio.NewReader(conn).ReadString('\n')
			_, _ = io.WriteString(conn, control(server, strings.TrimSpace(request)))
			conn.Close()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

// control carries out one request. ipmi_sim passes on neither the UEFI flag nor whether a boot
// device is for one boot only, so it is kept for all.
func control(server *lab.Server, request string) (reply string) {
	devices := map[string]redfish.Device{
		"none": redfish.NoOverride, "pxe": redfish.PXE, "default": redfish.Disk, "cdrom": redfish.CD,
	}
	if strings.HasPrefix(request, "set ") {
		server.BMC.Record("IPMI " + request)
	}
	switch request {
	case "get power":
		if server.PoweredOn() {
			return "power:1\n"
		}
		return "power:0\n"
	case "get boot":
		current := server.BMC.BootDevice()
		for name, device := range devices {
			if device == current {
				return "boot:" + name + "\n"
			}
		}
	case "set power 0", "set shutdown 1":
		server.BMC.PowerOff()
	case "set reset 1":
		server.BMC.PowerOff()
		fallthrough
	case "set power 1":
		// A server that can't start stays off, and the next "get power" says so.
		_ = server.BMC.PowerOn()
	default:
		if device, known := devices[strings.TrimPrefix(request, "set boot ")]; known {
			server.BMC.SetBootDevice(device, true)
		}
	}
	return ""
}
