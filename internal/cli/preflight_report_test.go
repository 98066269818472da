package cli

import (
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/preflight"
)

func TestAMirrorsReplyCannotSteerTheTerminal(t *testing.T) {
	var out strings.Builder
	findings := []finding.Finding{{Check: preflight.CheckImages, Severity: finding.Warning, Message: "it said \x1b[2J"}}
	if err := reportFindings(&out, findings, false); err != nil || !strings.Contains(out.String(), `it said \u001b[2J`) {
		t.Errorf("got %q, %v", out.String(), err)
	}
}
