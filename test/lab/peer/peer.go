// Package peer provides the other end of a connection on loopback: ports that never answer, and a small DNS server.
package peer

import (
	"context"
	"encoding/binary"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/must"
)

// Silent returns a TCP and a UDP address that take everything and never answer.
func Silent(t testing.TB) (tcp, udp string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String(), udpSocket(t).LocalAddr().String()
}

func udpSocket(t testing.TB) net.PacketConn {
	t.Helper()
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	must.Succeed(t, err)
	t.Cleanup(func() { socket.Close() })
	return socket
}

// Resolver asks only a DNS server on loopback, which knows an IPv4 address for each first label given.
func Resolver(t testing.TB, records map[string]string) *net.Resolver {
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
		answer = append(answer, 0xc0, header, 0, typeA, 0, 1, 0, 0, 0, 60, 0, 4)
		answer = append(answer, netip.MustParseAddr(address).AsSlice()...)
	}
	return answer
}
