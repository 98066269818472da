package status

import (
	"encoding/json"
	"fmt"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"github.com/metalstrap/metalstrap/internal/host"
)

// Step is one thing for the user to do.
type Step struct {
	// Advice says when or why to run the command. It has no full stop.
	Advice string `json:"advice"`
	// Command works when pasted into a shell.
	Command string `json:"command"`
}

// Next returns what the user should do now, in order. There is always at least one step.
func (s Status) Next() []Step { return s.next(s.isShort()) }

// next gives the steps of every host with all, and otherwise only those of the first few that need their own.
func (s Status) next(all bool) []Step {
	if s.Phase == Done && s.Error == "" {
		return s.afterInstall()
	}
	if s.Ended {
		advice := "The daemon has ended. Fix what is wrong, and start it again with the flags that it had"
		return []Step{{advice, s.Command("serve")}}
	}
	if steps := s.retries(s.Hosts, all); len(steps) > 0 {
		return steps
	}
	advice := "Nothing needs you now. To wait for the end"
	if s.Error != "" || s.Diagnosis != "" {
		advice = "Fix the cause. metalstrap keeps trying by itself. To wait for the end"
	} else if steps := s.gatherIfStuck(); len(steps) > 0 {
		return steps
	}
	if s.ByInstall {
		return []Step{{advice + ", unless 'metalstrap install' is still running", s.resume()}}
	}
	return []Step{{advice, s.Command("status", "--wait")}}
}

// resume is the command that resumes 'metalstrap install', which takes none of the flags that find a daemon.
func (i Invocation) resume() string {
	words := []string{"metalstrap", "install"}
	if at := slices.Index(i.Flags, "--install-config"); at >= 0 && at+1 < len(i.Flags) {
		words = append(words, i.Flags[at:at+2]...)
	}
	return i.withDir(words...)
}

// afterInstall leads from the hand-off to a running cluster.
func (s Status) afterInstall() []Step {
	steps := s.gatherIfStuck()
	if s.RecordsToApply != "" {
		steps = append(steps, Step{
			"The cluster doesn't have the hosts' records yet. Once its API is up, run this once, where the daemon ran",
			shellescape.QuoteCommand([]string{"kubectl", "apply", "-f", s.RecordsToApply}),
		})
	}
	if s.ByInstall {
		return append(steps, Step{"'metalstrap install' does the rest. If it has ended, start it again", s.resume()})
	}
	steps = append(steps, Step{
		"Wait until the cluster no longer needs the bootstrap machine",
		s.withDir("openshift-install", "wait-for", "bootstrap-complete"),
	})
	if s.InVM {
		steps = append(steps, Step{"Then remove the bootstrap VM", s.withDir("metalstrap", "vm", "destroy")})
	}
	return append(steps, Step{"Then wait for the cluster", s.withDir("openshift-install", "wait-for", "install-complete")})
}

// gatherIfStuck is for hosts that are past the point at which a retry could help.
func (s Status) gatherIfStuck() []Step {
	if !slices.ContainsFunc(s.Hosts, Host.mayBeStuck) {
		return nil
	}
	return []Step{{"Look at the stuck host's console. To collect the logs for someone else", s.Command("gather")}}
}

// retries returns the commands that get these hosts going again. Hosts that need the same retry share one.
func (s Status) retries(hosts []Host, all bool) []Step {
	if s.Ended || s.IronicStopped {
		return nil
	}
	var poweredOn, undecided []Host
	var blocked, stuck []string
	for _, h := range hosts {
		switch {
		case h.isBlocked() && h.Cause == host.CausePoweredOn && !all:
			poweredOn = append(poweredOn, h)
		case h.isBlocked() && len(h.Remedies) > 0:
			undecided = append(undecided, h)
		case h.isBlocked():
			blocked = append(blocked, h.Name)
		case h.mayBeStuck() && !h.mayBeWritten():
			stuck = append(stuck, h.Name)
		}
	}
	steps := s.remedies(poweredOn)
	for i, h := range undecided {
		if i == fewNotes && !all {
			advice := fmt.Sprintf("To see the steps for %d more of the blocked hosts", len(undecided)-i)
			steps = append(steps, Step{advice, s.Command("status", "--all")})
			break
		}
		steps = append(steps, s.remedies([]Host{h})...)
	}
	if len(stuck) > 0 {
		advice := fmt.Sprintf("If you have fixed the cause, try %s again now", nameOrCount(stuck))
		steps = append(steps, Step{advice, s.Command(slices.Insert(stuck, 0, "retry")...)})
	}
	if len(blocked) > 0 {
		advice := fmt.Sprintf("Fix the cause, then try %s again", nameOrCount(blocked))
		steps = append(steps, Step{advice, s.Command(slices.Insert(blocked, 0, "retry")...)})
	}
	return steps
}

// remedies has a step for each way out of a block that all these hosts share.
func (s Status) remedies(hosts []Host) (steps []Step) {
	if len(hosts) == 0 {
		return nil
	}
	var names []string
	for _, h := range hosts {
		names = append(names, h.Name)
	}
	subject := nameOrCount(names)
	if len(names) > 1 {
		subject = "Each of " + subject
	}
	for _, remedy := range hosts[0].Remedies {
		words := slices.Concat([]string{"retry"}, names, remedy.Flags)
		steps = append(steps, Step{subject + ": " + remedy.When, s.Command(words...)})
	}
	return steps
}

func nameOrCount(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return fmt.Sprintf("these %d hosts", len(names))
}

// Command is a metalstrap command that reaches this daemon.
func (i Invocation) Command(words ...string) string {
	program := []string{"metalstrap"}
	if i.Sudo {
		program = []string{"sudo", "metalstrap"}
	}
	return shellescape.QuoteCommand(slices.Concat(program, words, i.dirFlag(), i.Flags))
}

// withDir is a command that needs only the install directory.
func (i Invocation) withDir(words ...string) string {
	return shellescape.QuoteCommand(slices.Concat(words, i.dirFlag()))
}

func (i Invocation) dirFlag() []string {
	if i.Dir == "" || i.Dir == "." {
		return nil
	}
	return []string{"--dir", i.Dir}
}

// MarshalJSON adds what follows from the status, such as the next steps, so that no reader works it out again.
func (s Status) MarshalJSON() ([]byte, error) {
	type fields Status
	type hostWithSteps struct {
		Host
		Next []Step `json:"next,omitempty"`
	}
	hosts := make([]hostWithSteps, len(s.Hosts))
	for i, h := range s.Hosts {
		hosts[i] = hostWithSteps{h, s.retries([]Host{h}, true)}
	}
	return json.Marshal(struct {
		fields
		Hosts   []hostWithSteps `json:"hosts"`
		Trouble string          `json:"trouble,omitempty"`
		Next    []Step          `json:"next"`
	}{fields(s), hosts, s.trouble(), s.Next()})
}
