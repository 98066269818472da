package component

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/must"
)

// Unpacked returns a program of /usr/bin whose Debian package would start a service if it were installed.
// On a machine that lacks it, the program is taken out of that package, into the cache.
func Unpacked(t testing.TB, program, debianPackage string) string {
	t.Helper()
	if path, err := exec.LookPath(program); err == nil {
		return path
	}
	cache, err := Cache()
	must.Succeed(t, err)
	path := filepath.Join(cache, "programs", program)
	// A copy from before an upgrade of the machine's libraries may no longer start.
	if exec.Command(path, "--version").Run() != nil {
		must.Succeed(t, os.MkdirAll(filepath.Dir(path), 0o755))
		const script = `apt-get -qq download "$1"
			dpkg-deb --fsys-tarfile ./*.deb | tar -x "./usr/bin/$2"
			mv "usr/bin/$2" "$3"`
		unpack := exec.CommandContext(t.Context(), "sh", "-ec", script, "sh", debianPackage, program, path)
		unpack.Dir = t.TempDir()
		must.Output(t, unpack)
	}
	return path
}
