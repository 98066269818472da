package status

import (
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func commandsOf(steps []Step) (commands []string) {
	for _, step := range steps {
		commands = append(commands, step.Command)
	}
	return commands
}

func TestNextStep(t *testing.T) {
	const (
		wait      = "metalstrap status --wait --dir c"
		bootstrap = "openshift-install wait-for bootstrap-complete --dir c"
		complete  = "openshift-install wait-for install-complete --dir c"
	)
	blocked := func(name string) Host { return Host{Name: name, Phase: host.PhaseBlocked} }
	stuck := Host{Name: "m0", Phase: host.PhaseInspecting, Diagnosis: "silent"}
	writing := stuck
	writing.Timeline = host.Timeline{{Milestone: host.InstallStarted}}
	undecided := blocked("m1")
	undecided.Remedies = []host.Remedy{
		{When: "If it runs", Flags: []string{"--installed"}},
		{When: "If not", Flags: []string{"--reinstall"}},
	}
	for name, test := range map[string]struct {
		status Status
		want   []string
	}{
		"all is well":        {Status{Hosts: []Host{{Phase: host.PhaseInspecting}}}, []string{wait}},
		"the mirror is down": {Status{Phase: Fetching, Diagnosis: "refused"}, []string{wait}},
		"a worker was left":  {Status{Hosts: []Host{{Phase: host.PhaseLeft, Error: "late"}}}, []string{wait}},
		"stuck":              {Status{Hosts: []Host{stuck}}, []string{"metalstrap retry m0 --dir c"}},
		"stuck in mid-write": {Status{Hosts: []Host{writing}}, []string{"metalstrap gather --dir c"}},
		"two are blocked": {
			Status{Hosts: []Host{blocked("m1"), blocked("m2")}}, []string{"metalstrap retry m1 m2 --dir c"},
		},
		"it may already be installed": {
			Status{Hosts: []Host{undecided}},
			[]string{"metalstrap retry m1 --installed --dir c", "metalstrap retry m1 --reinstall --dir c"},
		},
		"a service": {
			Status{Hosts: []Host{blocked("m1")}, Invocation: Invocation{Sudo: true, Flags: []string{"--state-dir", "s"}}},
			[]string{"sudo metalstrap retry m1 --dir c --state-dir s"},
		},
		"no daemon to retry with": {Status{Ended: true, Hosts: []Host{blocked("m1")}}, []string{"metalstrap serve --dir c"}},
		"done":                    {Status{Phase: Done, Ended: true}, []string{bootstrap, complete}},
		"done in a VM": {
			Status{Phase: Done, Invocation: Invocation{InVM: true, Flags: []string{"--install-config", "f"}}},
			[]string{bootstrap, "metalstrap vm destroy --dir c", complete},
		},
		"done, but a Node is missing": {
			Status{Phase: Done, IronicStopped: true, Hosts: []Host{{Phase: host.PhaseHandedOff, Diagnosis: "no Node"}}},
			[]string{"metalstrap gather --dir c", bootstrap, complete},
		},
		"no kubeconfig": {
			Status{Phase: Done, RecordsToApply: "/my state/handoff"},
			[]string{"kubectl apply -f '/my state/handoff'", bootstrap, complete},
		},
	} {
		test.status.Dir = "c"
		if diff := cmp.Diff(test.want, commandsOf(test.status.Next())); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAShellReadsTheDirectoryAsItIs(t *testing.T) {
	for _, dir := range []string{"my cluster", "it's", `$HOME "x" \ !! ; *`, "~c", "größe"} {
		command := Status{Invocation: Invocation{Dir: dir}}.Next()[0].Command
		printed := must.Output(t, exec.Command("sh", "-c", `metalstrap() { printf '%s|' "$@"; }; `+command))
		if want := "status|--wait|--dir|" + dir + "|"; printed != want {
			t.Errorf("%s passes %s, want %s", command, printed, want)
		}
	}
}

func TestJSONHasTheStepsAndReadsBack(t *testing.T) {
	text, err := json.Marshal(sample())
	must.Succeed(t, err)
	var steps struct {
		Next  []Step
		Hosts []struct{ Next []Step }
	}
	must.Succeed(t, json.Unmarshal(text, &steps))
	if len(steps.Next) != 2 || steps.Hosts[0].Next != nil || !cmp.Equal(steps.Hosts[2].Next, steps.Next[1:]) {
		t.Errorf("the steps are %+v", steps)
	}
	var read Status
	must.Succeed(t, json.Unmarshal(text, &read))
	if diff := cmp.Diff(sample(), read); diff != "" {
		t.Error(diff)
	}
}

func TestAUserOfInstallIsSentBackToIt(t *testing.T) {
	invocation := Invocation{
		Dir: "c", Flags: []string{"--install-config", "my.yaml", "--remote", "192.0.2.9"}, InVM: true, ByInstall: true,
	}
	for _, phase := range []Phase{Provisioning, Done} {
		got := commandsOf(Status{Phase: phase, Invocation: invocation}.Next())
		if diff := cmp.Diff([]string{"metalstrap install --install-config my.yaml --dir c"}, got); diff != "" {
			t.Errorf("%s: %s", phase, diff)
		}
	}
}
