package redfish

import (
	"cmp"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/certificate"
)

// Port is one address of a BMC.
type Port struct {
	Host string // address and port number
	CA   string // the self-signed certificate in PEM; empty without TLS

	bmc    *BMC
	server *http.Server
}

// Listen serves the BMC at an address such as "127.0.0.1:0". With TLS, its
// certificate is self-signed, and has the subject of Options.CertificateName.
func (b *BMC) Listen(address string, withTLS bool) (*Port, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	port := &Port{Host: listener.Addr().String(), bmc: b}
	if withTLS {
		now := time.Now()
		ip := listener.Addr().(*net.TCPAddr).IP
		name := cmp.Or(b.options.CertificateName, "Lab BMC")
		pair, pem, err := certificate.SelfSigned(name, ip, now.Add(-time.Hour), now.AddDate(1, 0, 0))
		if err != nil {
			listener.Close()
			return nil, err
		}
		port.CA = pem
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{pair}})
	}
	port.server = &http.Server{Handler: b, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = port.server.Serve(listener) }()
	return port, nil
}

// URL is the port's base URL.
func (p *Port) URL() string {
	if p.CA == "" {
		return "http://" + p.Host
	}
	return "https://" + p.Host
}

// Address is the system's address as an install-config has it, for a driver
// such as "redfish-virtualmedia".
func (p *Port) Address(driver string) string { return driver + "+" + p.URL() + p.bmc.SystemPath() }

// Close closes the port and its connections.
func (p *Port) Close() { _ = p.server.Close() }
