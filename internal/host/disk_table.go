package host

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

// diskError is a problem with the choice of disk, followed by the disks to choose from.
func diskError(problem string, disks []Disk) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  NAME\tSIZE\tTYPE\tHCTL\tMODEL\tHOLDS\tTO CHOOSE IT")
	for _, disk := range DistinctDisks(disks) {
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%s\t%s\trootDeviceHints: {%s}\n", cell(disk.Paths(disks)), disk.sizeText(),
			disk.Kind(), cell(disk.HCTL), cell(disk.Model), cell(strings.Join(disk.Holds, ", ")), IdentifyDisk(disk, disks))
	}
	_ = table.Flush()
	return fmt.Errorf("%s. Paste one of these into the host's entry:\n%s", problem, strings.TrimRight(text.String(), "\n"))
}

// Paths names the disk by all the paths that lead to it.
func (d Disk) Paths(disks []Disk) string {
	var names []string
	for _, other := range disks {
		if d.sameAs(other) {
			names = append(names, other.Name)
		}
	}
	return strings.Join(names, "=")
}

// Kind is USB, HDD or SSD.
func (d Disk) Kind() string {
	switch {
	case d.Removable:
		return "USB"
	case d.Rotational:
		return "HDD"
	default:
		return "SSD"
	}
}

func (d Disk) sizeText() string { return humanize.IBytes(uint64(d.SizeBytes)) }

func cell(text string) string { return cmp.Or(strings.Join(strings.Fields(text), " "), "-") }
