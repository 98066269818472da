package rounds

import (
	"strings"
	"testing"
)

func TestTurnsAlternateAndTheTableJudgesMedians(t *testing.T) {
	t.Setenv("METALSTRAP_BENCH_ROUNDS", "4")
	var order string
	contender := func(name string, seconds ...float64) Contender {
		return Contender{name, func() Figures {
			order += name
			value := seconds[strings.Count(order, name)-1]
			return Figures{"seconds": value, name + " MB": value}
		}}
	}
	var out strings.Builder
	Alternate(t, contender("b", 4, 100, 2, 6), contender("p", 1, 2, 3, 70)).Print(&out, "Work",
		Measure{Name: "seconds", AtMost: 0.5}, Measure{Name: "p MB", Under: 64})
	const want = `
Work: median (range) of 4 rounds
          b                       p                      ratio   target
seconds   5.00 (2.00 to 100.00)   2.50 (1.00 to 70.00)   0.50x   0.5x or less: met
p MB      -                       2.50 (1.00 to 70.00)   -       under 64: MISSED
`
	if order != "bppbbppb" || out.String() != want {
		t.Errorf("the order was %s, and the table:%s", order, &out)
	}
}

func TestCasesTakeTurnsAndGetARowEach(t *testing.T) {
	t.Setenv("METALSTRAP_BENCH_ROUNDS", "3")
	var turn float64
	run := func() Figures { turn++; return Figures{"turn": turn} }
	var out strings.Builder
	Repeat(t, Contender{"a", run}, Contender{"b", run}).Print(&out, "Work", Measure{Name: "turn", Under: 6})
	const want = `
Work: median (range) of 3 rounds
    turn
a   3.00 (1.00 to 5.00), under 6: met
b   4.00 (2.00 to 6.00), under 6: MISSED
`
	if out.String() != want {
		t.Errorf("the table:%s", &out)
	}
}
