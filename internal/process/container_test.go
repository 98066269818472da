package process

import (
	"errors"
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

// installScripts puts the scripts first on PATH, and returns their folder.
func installScripts(t *testing.T, scripts map[string]string) string {
	programs := t.TempDir()
	for name, script := range scripts {
		if err := os.WriteFile(filepath.Join(programs, name), []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", programs+":"+os.Getenv("PATH"))
	return programs
}

const noteCalls = "#!/bin/sh\necho \"$@\" >>\"$0.calls\"\n"

func ironicIn(folder string) Container {
	command := []string{"ironic", "--config-file", "f"}
	return Container{Name: "ironic", Image: "localhost/ironic:1", Mounts: []string{folder}, Command: command}
}

func TestAContainerInItsOwnUnitReturnsItsOutputAndExitCode(t *testing.T) {
	programs := installScripts(t, map[string]string{
		"systemd-run": systemdRun,
		"systemctl":   noteCalls,
		"podman":      "#!/bin/sh\nprintf '[%s]' \"$@\"\necho last words >&2\nexit 7\n",
	})
	folder := filepath.Join(t.TempDir(), "a ${HOME} 'b'")

	var output strings.Builder
	spec := ironicIn(folder).inOwnUnit()
	spec.Output = &output
	if err := Run(t.Context(), spec); err == nil || !strings.Contains(err.Error(), "exit status 7") {
		t.Errorf("got %v, want podman's exit code", err)
	}

	for _, want := range []string{
		"[--entrypoint][ironic]",
		"[--volume][" + folder + ":" + folder + "]",
		"[--][localhost/ironic:1][--config-file][f]last words\n",
	} {
		if !strings.Contains(output.String(), want) {
			t.Errorf("the output lacks %q:\n%s", want, &output)
		}
	}
	calls, _ := os.ReadFile(filepath.Join(programs, "systemctl.calls"))
	if want := strings.Repeat("stop -- "+spec.detached.name+"\n", 2); string(calls) != want {
		t.Errorf("systemctl got %q, want a stop before the start and after the end", calls)
	}
}

func TestCleanUpEndsWhatWasStartedWhereverItRuns(t *testing.T) {
	programs := installScripts(t, map[string]string{"systemctl": noteCalls, "podman": noteCalls})
	container := ironicIn(t.TempDir())
	for program, spec := range map[string]Spec{"systemctl": container.inOwnUnit(), "podman": container.asOurChild()} {
		spec.PIDFile = filepath.Join(t.TempDir(), "pid")
		if err := errors.Join(writePIDFile(spec, 0), EndLeftover(spec.PIDFile)); err != nil {
			t.Fatal(err)
		}
		calls, _ := os.ReadFile(filepath.Join(programs, program+".calls"))
		if strings.Count(string(calls), "\n") != 1 || !strings.Contains(string(calls), spec.detached.name) {
			t.Errorf("%s got %q, want one call that ends %s", program, calls, spec.detached.name)
		}
	}
}

func TestTwoInstallsOnOneMachineHaveContainersOfTheirOwn(t *testing.T) {
	first, second := ironicIn("/a/ironic").asOurChild(), ironicIn("/b/ironic").asOurChild()
	if first.detached == second.detached {
		t.Fatalf("both are %s, so each would replace the other", first.detached.name)
	}
}

func TestContainerImageIsNeverReadAsAFlag(t *testing.T) {
	container := ironicIn("/state")
	container.Image = "--privileged"
	line := strings.Join(container.asOurChild().Args, " ")
	if !strings.HasSuffix(line, " -- --privileged --config-file f") {
		t.Fatal(line)
	}
}
