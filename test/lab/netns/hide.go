package netns

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/metalstrap/metalstrap/test/lab/must"
)

// Hide makes folders empty and programs unusable, for this test and all that it starts. It works only inside Run.
func Hide(t testing.TB, paths ...string) {
	t.Helper()
	if !isolated() {
		t.Fatal("Hide is refused outside netns.Run")
	}
	for _, path := range paths {
		switch info, err := os.Stat(path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			t.Fatal(err)
		case info.IsDir():
			must.Succeed(t, unix.Mount("hidden", path, "tmpfs", unix.MS_RDONLY, ""))
		default:
			must.Succeed(t, unix.Mount(os.DevNull, path, "", unix.MS_BIND, ""))
		}
	}
}
