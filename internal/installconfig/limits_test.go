package installconfig

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func pastTheLimits() map[string]string {
	laughs, merges := "a0: &a0 [x, x]\n", "a0: &a0 {k: v}\n"
	for i := range 25 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
		merges += fmt.Sprintf("a%d: &a%[1]d {<<: [*a%d, *a%[2]d, *a%[2]d]}\n", i+1, i)
	}
	return map[string]string{
		"size":         "a: " + strings.Repeat("x", maxBytes),
		"items":        "a: [" + strings.Repeat("x,", 3_000_000) + "]",
		"nesting":      "a: " + strings.Repeat("[", 100) + strings.Repeat("]", 100),
		"deep nesting": "a: " + strings.Repeat("[", 200_000),
		"aliases":      laughs,
		"merges":       merges,
		"long aliases": "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 1000) + "]",
		"hosts": strings.Replace(string(fleet(0, false)), "hosts:", "hosts: ["+strings.Repeat("{},", maxHosts+1)+"]",
			1),
		"network": string(fleet(3, false)) + "      networkConfig: {interfaces: [" +
			strings.Repeat("x,", maxNetworkValues) + "]}",
		"cycle": "a: &a [*a]",
	}
}

func TestInputPastALimitIsRefusedInLittleMemory(t *testing.T) {
	for name, text := range pastTheLimits() {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, problems := Parse([]byte(text))
		runtime.ReadMemStats(&after)
		if len(problems) != 1 || !problems.HasErrors() || !strings.Contains(problems[0].Message, "limit") {
			t.Errorf("%s: %v", name, problems)
		}
		if used := after.TotalAlloc - before.TotalAlloc; used > 32<<20 {
			t.Errorf("%s: allocated %d MiB", name, used>>20)
		}
	}
}

func TestTwoThousandHostsAreWithinTheLimits(t *testing.T) {
	if c, problems := Parse(fleet(2000, true)); len(problems) > 0 || len(c.Hosts) != 2000 {
		t.Fatal(len(c.Hosts), problems[:min(3, len(problems))])
	}
}

func BenchmarkParse(b *testing.B) {
	for _, networks := range []bool{false, true} {
		for _, hosts := range []int{200, 2000} {
			b.Run(fmt.Sprintf("networks=%t/hosts=%d", networks, hosts), func(b *testing.B) {
				text := fleet(hosts, networks)
				b.ReportAllocs()
				for b.Loop() {
					Parse(text)
				}
			})
		}
	}
}

func BenchmarkRefusal(b *testing.B) {
	for name, text := range pastTheLimits() {
		b.Run(name, func(b *testing.B) {
			text := []byte(text)
			b.ReportAllocs()
			for b.Loop() {
				Parse(text)
			}
		})
	}
}
