package process

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// systemdRun stands in for systemd in what matters here: the command gets none of the caller's
// descriptors, and its variables are expanded.
const systemdRun = `#!/bin/sh
while [ "$1" != -- ]; do shift; done
shift
for word; do
	shift
	set -- "$@" "$(printf %s "$word" | sed 's/\$\$/\x01/g; s/\$[A-Za-z{][A-Za-z}]*//g; s/\x01/$/g')"
done
"$@" </dev/null >/dev/null 2>&1
`

func TestAContainerInItsOwnUnitReturnsItsOutputAndExitCode(t *testing.T) {
	programs := t.TempDir()
	for name, script := range map[string]string{
		"systemd-run": systemdRun,
		"systemctl":   "#!/bin/sh\necho \"$@\" >>\"$0.calls\"\n",
		"podman":      "#!/bin/sh\nprintf '[%s]' \"$@\"\necho last words >&2\nexit 7\n",
	} {
		if err := os.WriteFile(filepath.Join(programs, name), []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", programs+":"+os.Getenv("PATH"))
	folder := filepath.Join(t.TempDir(), "a ${HOME} 'b'")

	var output strings.Builder
	spec := Container{Name: "ironic", Image: "localhost/ironic:1", Mounts: []string{folder}, Command: []string{"ironic", "--config-file", "f"}}.inOwnUnit()
	spec.Output = &output
	child, err := Start(spec)
	if err != nil {
		t.Fatal(err)
	}
	<-child.Done()

	for _, want := range []string{"[--entrypoint][ironic]", "[--volume][" + folder + ":" + folder + "]", "[--][localhost/ironic:1][--config-file][f]last words\n"} {
		if !strings.Contains(output.String(), want) {
			t.Errorf("the output lacks %q:\n%s", want, &output)
		}
	}
	if !strings.Contains(child.Err().Error(), "exit status 7") {
		t.Errorf("got %v, want podman's exit code", child.Err())
	}
	calls, _ := os.ReadFile(filepath.Join(programs, "systemctl.calls"))
	if want := strings.Repeat("stop metalstrap-podman-ironic.service\n", 2); string(calls) != want {
		t.Errorf("systemctl got %q, want a stop before the start and after the end", calls)
	}
}
