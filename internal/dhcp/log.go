package dhcp

import (
	"net"
	"net/netip"
	"path"
	"strings"
)

// Observer is told what happens on the provisioning network. Any of its functions may be nil.
type Observer struct {
	// Leased is called for each lease.
	Leased func(bootMAC string, address netip.Addr)
	// Fetched is called when a host has fetched iPXE over TFTP.
	Fetched func(bootMAC, file string)
	// Ignored is called for each DHCP request from a MAC that gets no lease.
	Ignored func(mac string)
}

// logReader turns dnsmasq's log into calls of an Observer. A script hook would see leases
// only, and could not be run from inside Ironic's image.
type logReader struct {
	Observer
	leases leases
}

// split takes apart "Jan  2 15:04:05 dnsmasq-tftp[12]: message".
func split(line string) (service, message string) {
	head, message, _ := strings.Cut(line, "]: ")
	_, service, _ = strings.Cut(head, "dnsmasq-")
	service, _, _ = strings.Cut(service, "[")
	return service, message
}

// saysReady recognises the last line of dnsmasq's start.
func saysReady(line string) bool {
	service, message := split(line)
	return service == "tftp" && strings.HasPrefix(message, "TFTP root is")
}

// read takes one line. Clients can get text of their own into the log, such as a vendor class,
// so a word counts only in its own place.
func (r logReader) read(line string) {
	service, message := split(line)
	words := strings.Fields(message)
	last := len(words) - 1
	switch {
	case len(words) < 4:
	case service == "tftp" && words[0] == "sent":
		// sent FILE to ADDRESS
		r.fetched(path.Base(words[last-2]), words[last])
	case service != "dhcp":
	case strings.HasPrefix(words[1], "DHCPACK("), strings.HasPrefix(words[1], "DHCPREPLY("):
		// XID DHCPACK(NIC) ADDRESS CLIENT
		r.leased(words[2])
	case strings.HasPrefix(words[1], "DHCPDISCOVER(") && words[last] == "ignored":
		// XID DHCPDISCOVER(NIC) [ADDRESS] MAC ignored
		r.asked(words[last-1])
	case strings.Join(words[1:4], " ") == "client MAC address:":
		// DHCPv6 names a client by its DUID, and gives the MAC on a line of its own.
		r.asked(words[last])
	}
}

func (r logReader) leased(text string) {
	address, _ := netip.ParseAddr(text)
	if mac := r.leases.owner(address); mac != "" && r.Leased != nil {
		r.Leased(mac, address)
	}
}

func (r logReader) asked(text string) {
	mac, err := net.ParseMAC(text)
	if err == nil && r.leases[mac.String()] == nil && r.Ignored != nil {
		r.Ignored(mac.String())
	}
}

func (r logReader) fetched(file, client string) {
	address, err := netip.ParseAddr(client)
	if err != nil || r.Fetched == nil {
		return
	}
	mac := r.leases.owner(address)
	if mac == "" {
		// The lease is from the site's DHCP server.
		mac = neighbour(address)
	}
	if mac != "" {
		r.Fetched(mac, file)
	}
}
