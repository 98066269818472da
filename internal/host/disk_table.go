package host

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
)

// diskError is a problem with the choice of disk, followed by the disks to choose from.
func diskError(problem string, disks []Disk) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  NAME\tSIZE\tTYPE\tHCTL\tMODEL\tTO CHOOSE IT")
	for _, disk := range (Hints{}).matching(disks) {
		kind := "SSD"
		if disk.Rotational {
			kind = "HDD"
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%s\trootDeviceHints: {%s}\n", cell(disk.Name), sizeText(disk.SizeBytes),
			kind, cell(disk.HCTL), cell(disk.Model), identify(disk, disks))
	}
	_ = table.Flush()
	return fmt.Errorf("%s. Paste one of these into the host's entry:\n%s", problem, strings.TrimRight(text.String(), "\n"))
}

// MissingMAC explains that nics, which an agent reported, lack the host's boot MAC. It is nil if they have it.
func (h Host) MissingMAC(nics []NIC) error {
	var found []string
	for _, nic := range nics {
		if nic.MAC == h.BootMAC {
			return nil
		}
		found = append(found, fmt.Sprintf("%s (%s)", cell(nic.MAC), cell(nic.Name)))
	}
	return fmt.Errorf("the server has no NIC with the bootMACAddress %s, so the MAC or the BMC address is another server's. Its NICs: %s",
		h.BootMAC, strings.Join(found, ", "))
}

func cell(text string) string { return cmp.Or(strings.Join(strings.Fields(text), " "), "-") }

func sizeText(bytes int64) string {
	if bytes < gibibyte {
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return fmt.Sprintf("%d GiB", bytes/gibibyte)
}
