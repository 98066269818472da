package discover

import (
	"cmp"
	"slices"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
)

const (
	// NoNICListed means that the BMC lists no NIC of the server, so the boot MAC is left out.
	NoNICListed finding.Cause = "no-nic-listed"
	// NoLinkSeen means that the BMC shows no NIC with a link, so the first was taken.
	NoLinkSeen finding.Cause = "no-link-seen"
	// ListedMACIsTheBMCs means that the list's MAC belongs to the BMC or to its USB link, so it wasn't used.
	ListedMACIsTheBMCs finding.Cause = "listed-mac-is-the-bmcs"
	// ListedMACNotSeen means that the BMC doesn't show the list's MAC, which was used all the same.
	ListedMACNotSeen finding.Cause = "listed-mac-not-seen"
	// ListedMACIsAnothers means that the list's MAC belongs to another row's server, or to another host.
	ListedMACIsAnothers finding.Cause = "listed-mac-is-anothers"
)

// nicsOf gives each NIC the MAC that the agent will report, which is the permanent one: the present one may be
// that of a bond in the server's old OS. On a Dell it is a virtual address, which the firmware makes permanent.
func nicsOf(s bmc.Survey) []NIC {
	nics := []NIC{}
	for _, nic := range s.NICs {
		if !s.Controller.IsIDRAC {
			nic.MAC = cmp.Or(nic.PermanentMAC, nic.MAC)
		}
		nics = append(nics, NIC{nic.MAC, nic.Link})
	}
	return nics
}

// chooseMAC takes the list's MAC, if any. elsewhere gives the line of another server that has a MAC, or 0.
func chooseMAC(s bmc.Survey, listed string, elsewhere func(mac string) int) choice[string] {
	_, isOwn := s.NIC(listed)
	switch {
	case listed == "":
		return chooseNIC(s, elsewhere)
	case isOwn:
		return chosen(listed, "the list's, and the BMC shows it too")
	case isBMCsMAC(s, listed):
		c := chooseNIC(s, elsewhere)
		c.findings = append(c.findings, warning(checkBootMAC, ListedMACIsTheBMCs,
			"the list's MAC %s belongs to the BMC, not to a NIC that the server can boot from, so it was not used", listed))
		return c
	case elsewhere(listed) != 0:
		return notChosen[string](failure(checkBootMAC, ListedMACIsAnothers,
			"the list's MAC %s is on the server of line %d; correct the MAC or the BMC's address", listed, elsewhere(listed)))
	case len(s.NICs) == 0:
		return chosen(listed, "the list's")
	}
	return chosen(listed, "the list's", warning(checkBootMAC, ListedMACNotSeen,
		"the BMC doesn't show the list's MAC %s; check it, unless it is on a card that the BMC can't see", listed))
}

func isBMCsMAC(s bmc.Survey, mac string) bool {
	return slices.Contains(s.Controller.MACs, mac) || slices.Contains(s.USBMACs, mac)
}

func chooseNIC(s bmc.Survey, elsewhere func(mac string) int) choice[string] {
	// A MAC that two servers show is that of a USB link which the BMC doesn't mark as one.
	nics := slices.DeleteFunc(nicsOf(s), func(nic NIC) bool { return elsewhere(nic.MAC) != 0 })
	if len(nics) == 0 {
		why := "the BMC lists no NIC of the server"
		if unread := s.Unread[bmc.PartNICs]; unread != nil {
			why = "the server's NICs could not be read (" + unread.Message + ")"
		}
		return notChosen[string](warning(checkBootMAC, NoNICListed, "%s, so bootMACAddress is left out; "+
			"'metalstrap inspect --write' finds it for a server with virtual media, else add a MAC column to the list", why))
	}
	if i := slices.IndexFunc(nics, func(nic NIC) bool { return nic.Link == bmc.LinkUp }); i >= 0 {
		return chosen(nics[i].MAC, "the first NIC with a link")
	}
	if len(nics) == 1 {
		return chosen(nics[0].MAC, "the only NIC that the BMC lists")
	}
	why := "the BMC shows no NIC with a link"
	if !s.PoweredOn {
		why += ", as many don't while the server is off"
	}
	return chosen(nics[0].MAC, "the first NIC",
		warning(checkBootMAC, NoLinkSeen, "%s; check that %s is cabled", why, nics[0].MAC))
}
