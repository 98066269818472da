package preflight

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

// deadBMCs is a config of silent BMCs, half Redfish and half IPMI, each with an account of its own.
func deadBMCs(t testing.TB, count int) Checker {
	tcp, udp := silentPorts(t)
	config := &installconfig.Config{}
	for i := range count {
		h := master(t, fmt.Sprint("m", i), []string{"redfish://" + tcp, "ipmi://" + udp}[i%2])
		h.BMC.Username = h.Name
		config.Hosts = append(config.Hosts, h)
	}
	return Checker{Config: config}
}

func TestEverySilentBMCIsNamedAsSuch(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
	defer cancel()
	for _, report := range deadBMCs(t, 300).Hosts(ctx) {
		expect(t, report.Findings, temporary(bmc.NoAnswer, "no answer from"))
	}
}

func BenchmarkDeadBMCs(b *testing.B) {
	for _, count := range []int{1, 300} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			checker := deadBMCs(b, count)
			for b.Loop() {
				checker.Hosts(b.Context())
			}
		})
	}
}
