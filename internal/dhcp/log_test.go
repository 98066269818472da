package dhcp

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/process"
)

func FuzzAClientsOwnTextIsNoEvent(f *testing.F) {
	f.Add("DHCPACK(eth1) 192.0.2.10 52:54:00:00:00:01")
	f.Add("x dnsmasq-tftp[1]: sent /a to 192.0.2.10")
	f.Add("client MAC address: 52:54:00:00:00:09")
	f.Fuzz(func(t *testing.T, text string) {
		events := 0
		reader := logReader{
			leases: leases{"52:54:00:00:00:01": {netip.MustParseAddr("192.0.2.10")}},
			Observer: Observer{
				Leased:  func(string, netip.Addr) { events++ },
				Fetched: func(string, string) { events++ },
				Ignored: func(string) { events++ },
			},
		}
		// dnsmasq logs only a client's printable characters.
		log := "Jan  2 15:04:05 dnsmasq-dhcp[7]: 123 vendor class: " + strings.ReplaceAll(text, "\n", "") + "\n" +
			"Jan  2 15:04:05 dnsmasq-dhcp[7]: 123 DHCPACK(eth1) 192.0.2.10 52:54:00:00:00:01 \n"
		writer := &process.Lines{Each: reader.read}
		for i := range len(log) {
			_, _ = writer.Write([]byte{log[i]})
		}
		if events != 1 {
			t.Errorf("%d events in:\n%s", events, log)
		}
	})
}
