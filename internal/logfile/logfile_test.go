package logfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLogIsPrivateAndKeepsOnlyItsNewestEntries(t *testing.T) {
	path := filepath.Join(t.TempDir(), "some.log")
	log := New(path)
	for i := range 7 {
		fmt.Fprintf(log, "%d%s\n", i, strings.Repeat(" ", limit/3-2))
	}
	for file, want := range map[string]string{Older(path): "3 4 5", path: "6"} {
		text, _ := os.ReadFile(file)
		if got := strings.Join(strings.Fields(string(text)), " "); got != want {
			t.Errorf("%s holds the entries %q, want %q", file, got, want)
		}
		if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", file, info, err)
		}
	}
}

func TestLogBeginsOnceItsFolderIsThere(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state", "some.log")
	log := New(path)
	if _, err := fmt.Fprintln(log, "lost"); err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	fmt.Fprintln(log, "kept")
	if text, _ := os.ReadFile(path); string(text) != "kept\n" {
		t.Errorf("the log holds %q", text)
	}
}
