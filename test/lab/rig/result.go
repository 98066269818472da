package rig

import (
	"fmt"
	"strings"
	"testing"
)

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	ExitCode       int

	arguments string
}

func (r Result) String() string {
	return fmt.Sprintf("exit code %d\nstdout:\n%s\nstderr:\n%s", r.ExitCode, r.Stdout, r.Stderr)
}

// Expect ends the test unless the command exited with code, and printed each of the parts.
func (r Result) Expect(t testing.TB, code int, parts ...string) Result {
	t.Helper()
	if r.ExitCode != code {
		t.Fatalf("metalstrap %s: want exit code %d, got %s", r.arguments, code, r)
	}
	for _, part := range parts {
		if !strings.Contains(r.Stdout+r.Stderr, part) {
			t.Fatalf("metalstrap %s: want %q, got %s", r.arguments, part, r)
		}
	}
	return r
}
