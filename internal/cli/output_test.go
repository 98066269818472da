package cli

import (
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/finding"
)

func TestAMirrorsReplyCannotSteerTheTerminal(t *testing.T) {
	var out strings.Builder
	findings := []finding.Finding{{Severity: finding.Warning, Message: "it said \x1b[2J"}}
	if err := writeFindings(&out, findings); err != nil || !strings.Contains(out.String(), `it said \u001b[2J`) {
		t.Errorf("got %q, %v", out.String(), err)
	}
}
