package preflight

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/secret"
	lab "github.com/metalstrap/metalstrap/test/lab/redfish"
)

const (
	password = "canary-password"
	bootMAC  = "52:54:00:aa:00:01"
)

type powerSwitch bool

func (powerSwitch) PowerOn(lab.Boot) error { return nil }
func (powerSwitch) PowerOff()              {}
func (p powerSwitch) PoweredOn() bool      { return bool(p) }

// bench is a master behind one of the lab's BMCs, and a checker that trusts it.
type bench struct {
	Checker
	bmc  *lab.BMC
	port *lab.Port
	host host.Host
}

// newBench also holds every test to the promise that nothing is changed or left open.
func newBench(t *testing.T, options lab.Options, on bool) *bench {
	t.Helper()
	options.Password, options.MACs = password, []string{bootMAC, "52:54:00:aa:00:02"}
	b := &bench{bmc: lab.New(powerSwitch(on), options)}
	var err error
	if b.port, err = b.bmc.Listen("127.0.0.1:0", true); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		b.port.Close()
		if len(b.bmc.Writes()) > 0 || b.bmc.Logins().OpenSessions > 0 {
			t.Errorf("writes %v, logins %+v", b.bmc.Writes(), b.bmc.Logins())
		}
	})
	b.Config = &installconfig.Config{BMCVerifyCA: b.port.CA}
	b.host = master(t, "m0", b.port.Address("redfish-virtualmedia"))
	return b
}

func master(t testing.TB, name, address string) host.Host {
	t.Helper()
	parsed, err := bmc.ParseAddress(address)
	if err != nil {
		t.Fatal(err)
	}
	return host.Host{
		Name: name, Role: host.Master, Install: true, BootMAC: bootMAC, BootMode: host.UEFI,
		BMC: bmc.Access{Address: parsed, Username: "admin", Password: secret.New(password)},
	}
}

// answering overrides the BMC's reply for the paths that end in suffix.
func answering(suffix string, handler http.HandlerFunc) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, suffix) {
				handler(w, r)
			} else {
				next.ServeHTTP(w, r)
			}
		})
	}
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) }
}

// expect compares the findings other than OK with want, whose Message is a part. The zero want means none.
func expect(t *testing.T, findings []finding.Finding, want finding.Finding) {
	t.Helper()
	var got []finding.Finding
	for _, f := range findings {
		if f.Severity != finding.OK {
			got = append(got, f)
		}
	}
	if strings.Contains(fmt.Sprint(findings), "canary") {
		t.Errorf("a secret is in %+v", findings)
	}
	if want == (finding.Finding{}) && len(got) == 0 && len(findings) > 0 {
		return
	}
	if len(got) == 1 && strings.Contains(got[0].Message, want.Message) {
		want.Message, want.Host = got[0].Message, got[0].Host
		want.Cause = cmp.Or(want.Cause, got[0].Cause)
	}
	if len(got) != 1 || got[0] != want {
		t.Errorf("got %+v\nwant %+v", findings, want)
	}
}

func permanent(cause finding.Cause, message string) finding.Finding {
	return finding.Finding{Check: CheckBMC, Severity: finding.Error, Cause: cause, Permanent: true, Message: message}
}

func temporary(cause finding.Cause, message string) finding.Finding {
	return finding.Finding{Check: CheckBMC, Severity: finding.Error, Cause: cause, Message: message}
}

// silentPorts returns a TCP and a UDP address that take everything and never answer.
func silentPorts(t testing.TB) (tcp, udp string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	socket := udpSocket(t)
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String(), socket.LocalAddr().String()
}

func udpSocket(t testing.TB) net.PacketConn {
	t.Helper()
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.Close() })
	return socket
}

// resolver asks only a DNS server on loopback, which knows an IPv4 address for each first label given.
func resolver(t *testing.T, records map[string]string) *net.Resolver {
	socket := udpSocket(t)
	go func() {
		for buffer := make([]byte, 512); ; {
			n, client, err := socket.ReadFrom(buffer)
			if err != nil {
				return
			}
			_, _ = socket.WriteTo(dnsAnswer(buffer[:n], records), client)
		}
	}()
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("udp", socket.LocalAddr().String())
	}}
}

func dnsAnswer(query []byte, records map[string]string) []byte {
	const header, typeA, noSuchName = 12, 1, 3
	nameEnd := header + strings.IndexByte(string(query[header:]), 0) + 1
	answer := append([]byte{query[0], query[1], 0x81, 0x80, 0, 1, 0, 0, 0, 0, 0, 0}, query[header:nameEnd+4]...)
	address, known := records[string(query[header+1:][:query[header]])]
	if !known {
		answer[3] |= noSuchName
	} else if binary.BigEndian.Uint16(query[nameEnd:]) == typeA {
		answer[7] = 1
		answer = append(append(answer, 0xc0, header, 0, typeA, 0, 1, 0, 0, 0, 60, 0, 4), netip.MustParseAddr(address).AsSlice()...)
	}
	return answer
}
