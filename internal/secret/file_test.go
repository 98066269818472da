package secret

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAFileThatOthersCouldReadEndsPrivate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(path, []byte("an older text"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(path, 0o644); err != nil {
		t.Fatal(err)
	}
	if err := WriteFile(path, []byte("canary")); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil {
		t.Fatal(err)
	} else if info.Mode() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
	if stored, err := Read(path); stored.Reveal() != "canary" {
		t.Errorf("it holds %q: %v", stored.Reveal(), err)
	}
}
