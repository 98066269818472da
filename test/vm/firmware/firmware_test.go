//go:build vm

// Package firmware checks the DHCP settings against real UEFI firmware and real iPXE, which are
// stricter than the lab's imitation of them.
package firmware

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/dhcp"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/netns"
)

const mac = "52:54:00:00:00:01"

func TestUEFILoadsIPXEAndIPXEAsksForTheScript(t *testing.T) {
	for _, family := range []struct{ name, other, prefix, bits string }{
		{"IPv4", "IPv6", "192.0.2.", "/24"},
		{"IPv6", "IPv4", "2001:db8::", "/64"},
	} {
		t.Run(family.name, func(t *testing.T) {
			netns.Run(t, func(t *testing.T) {
				netns.Bridge(t, "provisioning", family.prefix+"2"+family.bits)
				netns.IP(t, "tuntap add dev tap0 mode tap", "link set dev tap0 master provisioning up")
				scriptURL, asked := serveScript(t, family.prefix+"2")
				service, err := dhcp.Start(t.Context(), dhcp.Options{
					Network: installconfig.Provisioning{
						Mode: installconfig.Managed, CIDR: netip.MustParsePrefix(family.prefix + "0" + family.bits),
						BootstrapIP: netip.MustParseAddr(family.prefix + "2"),
						DHCPStart:   netip.MustParseAddr(family.prefix + "10"), DHCPEnd: netip.MustParseAddr(family.prefix + "99"),
					},
					Hosts: []host.Host{{BootMAC: mac}}, ScriptURL: scriptURL, Dir: t.TempDir(), Output: t.Output(), Log: zap.NewNop(),
				})
				must.Succeed(t, err)
				defer service.Stop()
				if console := boot(asked, t, family.other); !strings.HasPrefix(context.Cause(asked).Error(), "iPXE/") {
					t.Errorf("iPXE never asked for the script: %v\n%q", context.Cause(asked), console)
				}
			})
		})
	}
}

// userAgent is the cause with which a request ends serveScript's context.
type userAgent string

func (u userAgent) Error() string { return string(u) }

func serveScript(t *testing.T, ip string) (url string, asked context.Context) {
	listener, err := net.Listen("tcp", net.JoinHostPort(ip, "6180"))
	must.Succeed(t, err)
	limited, giveUp := context.WithTimeout(t.Context(), 8*time.Minute)
	asked, answer := context.WithCancelCause(limited)
	server := &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		answer(userAgent(r.UserAgent()))
	})}
	t.Cleanup(func() {
		giveUp()
		server.Close()
	})
	go func() { _ = server.Serve(listener) }()
	return "http://" + listener.Addr().String() + "/boot.ipxe", asked
}

// boot runs a machine with no disk until the context ends. Its NIC has no option ROM, since QEMU's is iPXE already.
func boot(until context.Context, t *testing.T, familyOff string) (console []byte) {
	cmd := exec.CommandContext(until, "qemu-system-x86_64", "-machine", "q35,accel=tcg", "-m", "256",
		"-nodefaults", "-display", "none",
		"-serial", "stdio", "-drive", "if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.fd",
		"-drive", "if=pflash,format=raw,snapshot=on,file=/usr/share/OVMF/OVMF_VARS_4M.fd",
		"-fw_cfg", "name=opt/org.tianocore/"+familyOff+"PXESupport,string=n",
		"-netdev", "tap,id=net,ifname=tap0,script=no,downscript=no",
		"-device", "virtio-net-pci,netdev=net,romfile=,bootindex=0,mac="+mac)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	console, err := cmd.CombinedOutput()
	if until.Err() == nil {
		t.Fatalf("QEMU ended: %v\n%s", err, console)
	}
	return console
}
