// Package rounds measures the product beside a baseline. A machine's speed drifts,
// so the two take turns, and only their ratio within one run is a result.
package rounds

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Figures are what one run measured, by the names of its Measures.
type Figures map[string]float64

// Contender does the work once each time that Run is called.
type Contender struct {
	Name string
	Run  func() Figures
}

// Results hold every round's figures of the baseline and the product.
type Results struct{ Baseline, Product Series }

// Cases hold every round's figures of several kinds of work.
type Cases []Series

// Series is one contender's rounds.
type Series struct {
	Name   string
	Rounds []Figures
}

// Alternate runs both METALSTRAP_BENCH_ROUNDS times (5 by default), changing who goes first.
func Alternate(t testing.TB, baseline, product Contender) Results {
	results := Results{Series{Name: baseline.Name}, Series{Name: product.Name}}
	turns := []func(){
		func() { results.Baseline.Rounds = append(results.Baseline.Rounds, baseline.Run()) },
		func() { results.Product.Rounds = append(results.Product.Rounds, product.Run()) },
	}
	for range count(t) {
		turns[0]()
		turns[1]()
		slices.Reverse(turns)
	}
	return results
}

// Repeat is for figures that have no baseline to run. Each contender gets a turn in each round.
func Repeat(t testing.TB, contenders ...Contender) Cases {
	cases := make(Cases, len(contenders))
	for range count(t) {
		for i, contender := range contenders {
			cases[i] = Series{contender.Name, append(cases[i].Rounds, contender.Run())}
		}
	}
	return cases
}

func count(t testing.TB) int { return max(1, int(setting(t, "METALSTRAP_BENCH_ROUNDS", 5))) }

// Scaled multiplies a size by METALSTRAP_BENCH_SCALE, which is for trying a benchmark out.
func Scaled(t testing.TB, size int64) int64 {
	return max(1, int64(float64(size)*setting(t, "METALSTRAP_BENCH_SCALE", 1)))
}

func setting(t testing.TB, variable string, fallback float64) float64 {
	text := os.Getenv(variable)
	if text == "" {
		return fallback
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || value <= 0 {
		t.Fatalf("%s=%s is not a positive number", variable, text)
	}
	return value
}

// PeakMB returns the most memory that a running process has held, or 0 if it has ended.
// An ended child's rusage won't do, as it starts at its parent's peak.
func PeakMB(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes * 1024 / 1e6
}

// Spread returns the least, median and greatest of one figure, and false if it wasn't measured.
func (s Series) Spread(name string) (least, median, greatest float64, measured bool) {
	var values []float64
	for _, figures := range s.Rounds {
		if value, found := figures[name]; found {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return 0, 0, 0, false
	}
	slices.Sort(values)
	last := len(values) - 1
	return values[0], (values[last/2] + values[(last+1)/2]) / 2, values[last], true
}
