package stock

import (
	"encoding/json"
	"net"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/certificate"
)

// Certificates are those of one run of the installer, in PEM, by their paths below /opt/openshift/tls.
type Certificates map[string]string

// NewCertificates makes certificates that last as long as the installer's would from that time.
func NewCertificates(created time.Time) Certificates {
	const day, decade = 24 * time.Hour, 10 * 365 * 24 * time.Hour
	certificates := Certificates{}
	for name, life := range map[string]time.Duration{
		"root-ca.crt": decade, "admin-kubeconfig-ca-bundle.crt": decade, "machine-config-server.crt": decade,
		"kubelet-signer.crt": day, "aggregator-signer.crt": day + time.Second, "ironic/tls.crt": day,
	} {
		_, text, err := certificate.SelfSigned(name, net.IPv6loopback, created, created.Add(life))
		if err != nil {
			// Only a machine with no source of randomness gets here.
			panic(err)
		}
		certificates[name] = text
	}
	return certificates
}

// Pointer returns master.ign, arbiter.ign or worker.ign, which send a host to the API VIP for the rest of its config.
func (c Certificates) Pointer(role, vip string) string {
	text, _ := json.Marshal(object{"ignition": object{
		"version":  "3.2.0",
		"config":   object{"merge": []object{{"source": "https://" + net.JoinHostPort(vip, "22623") + "/config/" + role}}},
		"security": object{"tls": object{"certificateAuthorities": []object{inline(c["root-ca.crt"])}}},
	}})
	return string(text)
}
