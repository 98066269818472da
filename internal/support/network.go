package support

import (
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/vishvananda/netlink"
)

// describeNetwork lists this machine's interfaces, addresses and routes, much as 'ip address' and 'ip route' do.
func describeNetwork() (string, error) {
	interfaces, interfacesErr := net.Interfaces()
	routes, routesErr := netlink.RouteList(nil, netlink.FAMILY_ALL)
	var text strings.Builder
	names := map[int]string{}
	for _, nic := range interfaces {
		names[nic.Index] = nic.Name
		fmt.Fprintf(&text, "interface %s <%s> mtu %d %s\n", nic.Name, nic.Flags, nic.MTU, nic.HardwareAddr)
		addresses, _ := nic.Addrs()
		for _, address := range addresses {
			fmt.Fprintf(&text, "  address %s\n", address)
		}
	}
	for _, route := range routes {
		fmt.Fprintf(&text, "route %s", route.Dst)
		if route.Gw != nil {
			fmt.Fprintf(&text, " via %s", route.Gw)
		}
		fmt.Fprintf(&text, " dev %s metric %d\n", names[route.LinkIndex], route.Priority)
	}
	return text.String(), errors.Join(interfacesErr, routesErr)
}
