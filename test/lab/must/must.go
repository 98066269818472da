// Package must does the chores that many tests share, and fails the test if one goes wrong.
package must

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Timeout bounds a wait. It is long because the machine may be very busy.
const Timeout = 6 * time.Minute

// Succeed ends the test on an error.
func Succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// FailWith ends the test unless err is an error whose text has each of the parts.
func FailWith(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("the error is %v, want %q in it", err, part)
		}
	}
}

// Contain reports each part that text lacks, and lets the test go on.
func Contain(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// Await waits for a condition.
func Await(t testing.TB, what string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(Timeout)
	for !condition() {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", Timeout, what)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// Read returns a file's text.
func Read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	Succeed(t, err)
	return string(text)
}

// Write makes a file, and the folders above it. Its mode is 0755, as many stand in for programs.
func Write(t testing.TB, path, text string) {
	t.Helper()
	Succeed(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Succeed(t, os.WriteFile(path, []byte(text), 0o755))
}
