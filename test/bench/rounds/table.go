package rounds

import (
	"fmt"
	"io"
	"text/tabwriter"
)

// Measure is one row of a table, with at most one target.
type Measure struct {
	// Name is the figure's key, and says its unit: "seconds", "peak MB".
	Name string
	// AtMost and AtLeast bound the ratio of the product's median to the baseline's.
	AtMost, AtLeast float64
	// Under bounds the product's greatest figure.
	Under float64
}

// Print writes medians, ranges and ratios. A missed target is shown, and fails nothing.
func (r Results) Print(out io.Writer, title string, measures ...Measure) {
	fmt.Fprintf(out, "\n%s: median (range) of %d rounds\n", title, len(r.Product.Rounds))
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "\t%s\t%s\tratio\ttarget\n", r.Baseline.Name, r.Product.Name)
	for _, m := range measures {
		_, baseline, _, compared := r.Baseline.Spread(m.Name)
		_, product, greatest, measured := r.Product.Spread(m.Name)
		ratio := "-"
		if compared && measured {
			ratio = fmt.Sprintf("%.2fx", product/baseline)
		}
		verdict := m.verdict(measured, product/baseline, greatest)
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", m.Name, r.Baseline.cell(m.Name), r.Product.cell(m.Name), ratio, verdict)
	}
	_ = table.Flush()
}

// Print writes a row for each case. With no baseline, only a Measure's Under can be judged.
func (c Cases) Print(out io.Writer, title string, measures ...Measure) {
	fmt.Fprintf(out, "\n%s: median (range) of %d rounds\n", title, len(c[0].Rounds))
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, m := range measures {
		fmt.Fprint(table, "\t"+m.Name)
	}
	for _, series := range c {
		fmt.Fprint(table, "\n"+series.Name)
		for _, m := range measures {
			fmt.Fprint(table, "\t"+series.cell(m.Name))
			if _, _, greatest, measured := series.Spread(m.Name); m.Under > 0 {
				fmt.Fprint(table, ", "+m.verdict(measured, 0, greatest))
			}
		}
	}
	fmt.Fprintln(table)
	_ = table.Flush()
}

func (s Series) cell(name string) string {
	least, median, greatest, measured := s.Spread(name)
	if !measured {
		return "-"
	}
	digits := 2
	if median >= 100 {
		digits = 0
	}
	return fmt.Sprintf("%.*f (%.*f to %.*f)", digits, median, digits, least, digits, greatest)
}

func (m Measure) verdict(measured bool, ratio, greatest float64) string {
	var target string
	var met bool
	switch {
	case m.AtMost > 0:
		target, met = fmt.Sprintf("%gx or less", m.AtMost), ratio <= m.AtMost
	case m.AtLeast > 0:
		target, met = fmt.Sprintf("%gx or more", m.AtLeast), ratio >= m.AtLeast
	case m.Under > 0:
		target, met = fmt.Sprintf("under %g", m.Under), greatest < m.Under
	default:
		return "-"
	}
	if measured && met {
		return target + ": met"
	}
	return target + ": MISSED"
}
