package dhcp

import (
	"fmt"
	"hash/crc32"
	"math/big"
	"net/netip"
	"slices"
)

// ipv6Block is how many addresses are kept for one host. DHCPv6 binds an address to a client's
// DUID and IAID, and the firmware, iPXE and Linux each bring their own, some anew at every boot.
const ipv6Block = 16

// leases has the addresses that are kept for each MAC.
type leases map[string][]netip.Addr

// assign gives each MAC its place in the range. The place follows from the MAC, so that a restart,
// another order or a corrected neighbour doesn't move a host that is already running.
func assign(macs []string, first, last netip.Addr) (leases, error) {
	size := rangeSize(first, last)
	if size < len(macs) {
		return nil, fmt.Errorf("provisioningDHCPRange %s,%s has %d addresses, too few for %d hosts",
			first, last, size, len(macs))
	}
	block := 1
	if first.Is6() {
		block = min(ipv6Block, size/max(1, len(macs)))
	}
	taken := map[int]bool{}
	assigned := leases{}
	for _, mac := range slices.Sorted(slices.Values(macs)) {
		places := size / block
		place := int(crc32.ChecksumIEEE([]byte(mac)) % uint32(places))
		for taken[place] {
			place = (place + 1) % places
		}
		taken[place] = true
		for i := range block {
			assigned[mac] = append(assigned[mac], add(first, place*block+i))
		}
	}
	return assigned, nil
}

// owner returns the MAC that an address is kept for, or "".
func (l leases) owner(address netip.Addr) string {
	for mac, addresses := range l {
		if slices.Contains(addresses, address) {
			return mac
		}
	}
	return ""
}

// rangeSize counts the range's addresses, as far as they could ever be needed.
func rangeSize(first, last netip.Addr) int {
	const plenty = 1 << 16
	if !first.IsValid() || first.BitLen() != last.BitLen() || last.Less(first) {
		return 0
	}
	span := new(big.Int).Sub(asInteger(last), asInteger(first))
	if span.Cmp(big.NewInt(plenty)) >= 0 {
		return plenty
	}
	return int(span.Int64()) + 1
}

func asInteger(address netip.Addr) *big.Int { return new(big.Int).SetBytes(address.AsSlice()) }

func add(address netip.Addr, offset int) netip.Addr {
	sum := new(big.Int).Add(asInteger(address), big.NewInt(int64(offset)))
	result, _ := netip.AddrFromSlice(sum.FillBytes(address.AsSlice()))
	return result
}
