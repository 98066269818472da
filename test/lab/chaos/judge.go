package chaos

import (
	"slices"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func (r *Run) judge() {
	r.t.Helper()
	for i, h := range r.Hosts {
		if h.Role != "worker" || r.workers > 0 && i < len(r.Hosts)-1 {
			h.AwaitBoot()
			r.judgeInstalled(h)
		} else if err := h.CheckUntouched(); err != nil {
			r.t.Error(err)
		}
	}
	if code := r.Daemon().Stop(); code != 0 || len(r.Children()) > 0 {
		r.t.Errorf("the last daemon exited with %d, and these still run: %v", code, r.Children())
	}
}

func (r *Run) judgeInstalled(h *rig.Host) {
	r.t.Helper()
	history := h.History()
	installs := history.FinishedInstalls()
	if history.State != lab.Installed || installs[len(installs)-1].Ignition != rig.Ignition(h.Role) {
		r.t.Errorf("%s is %s, after these installs: %+v", h.Name, history.State, installs)
		return
	}
	for _, write := range history.Writes {
		asked := write.Kind == lab.Wipe && slices.Contains(r.Flags, "--wipe-all-disks")
		if write.Disk != rig.HintedDisk && !asked {
			r.t.Errorf("%s had a write to another disk: %+v", h.Name, write)
		}
	}
	first := slices.IndexFunc(history.Boots, func(b lab.Boot) bool { return b.RanInstalled })
	if first != len(history.Boots)-1 {
		r.t.Errorf("%s ran its installed system at %s, and was booted again", h.Name, history.Boots[first].Time)
	}
	// With its database, Ironic shows that a host never left the agent, and an install may be repeated.
	// Without it, only the user can tell.
	if most := 1 + r.reinstalls[h.Name] + r.keptDatabase; len(installs) > most {
		r.t.Errorf("%s was installed %d times, with %d reinstalls asked for", h.Name, len(installs), r.reinstalls[h.Name])
	}
}
