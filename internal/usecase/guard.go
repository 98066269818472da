package usecase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/handoff"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/provision"
)

// The causes for which the guard refuses an install, or can't predict it.
const (
	// BadInput means that a flag, the config or another file of the install directory is wrong.
	BadInput finding.Cause = "bad-input"
	// JournalRefused means that the install journal is damaged, missing, another cluster's, behind one in another
	// state folder, or at odds with the config.
	JournalRefused finding.Cause = "journal-refused"
	// AlreadyManaged means that a running daemon or a bootstrap VM has the hosts.
	AlreadyManaged finding.Cause = "already-managed"
	// ClusterRunning means that the kubeconfig's cluster runs on hosts that this install would overwrite.
	ClusterRunning finding.Cause = "cluster-running"
	// ClusterUnknown means that a cluster answers at the kubeconfig's address, but doesn't say which hosts it runs.
	ClusterUnknown finding.Cause = "cluster-unknown"
	// BootstrapGone means that masters were installed with an earlier bootstrap machine, whose etcd they belong to.
	BootstrapGone finding.Cause = "bootstrap-gone"
)

// refusal is the guard's answer to an install that must not start.
type refusal struct {
	cause finding.Cause
	error
}

func (r refusal) Unwrap() error { return r.error }

func refuse(cause finding.Cause, format string, args ...any) error {
	return BadInputUnlessMachine(refusal{cause, fmt.Errorf(format, args...)})
}

func causeOf(err error) finding.Cause {
	refused, _ := errors.AsType[refusal](err)
	return cmp.Or(refused.cause, BadInput)
}

// guard is what every command goes through that can start an install, or that predicts one. Its steps are
// openJournal, checkOffline and checkCluster, and admit takes the last two.
type guard struct {
	Request
	// newBootstrap means that the install is to run on a bootstrap machine that doesn't exist yet.
	newBootstrap bool
	// servesHere means that the daemon is to run on this machine.
	servesHere bool

	// managed means that a prediction found the hosts with a running daemon or a VM, and so has no journal.
	managed bool
	state   journal.State
	// config has the hosts under the names and roles that the journal gives them.
	config *installconfig.Config
}

func (g *guard) journalOptions() journal.Options {
	return journal.Options{
		Folder: g.Folder, Directory: g.Directory, Service: journal.ServiceFolder, Reinstall: g.Reinstall, Forget: g.Forget,
	}
}

// openJournal takes journal.Open, or journal.Preview to change nothing.
func (g *guard) openJournal(open func(journal.Options) (*journal.Journal, error)) (*journal.Journal, error) {
	if err := bootstrapvm.CheckNoVM(journal.Local(g.Directory.Path)); errors.Is(err, bootstrapvm.ErrManaged) {
		return nil, refuse(AlreadyManaged, "%w", err)
	} else if err != nil {
		return nil, refuse(JournalRefused, "%w", err)
	}
	j, err := open(g.journalOptions())
	if journal.IsBusy(err) {
		return nil, refuse(AlreadyManaged, "%w", err)
	} else if err != nil {
		return nil, refuse(JournalRefused, "%w", err)
	}
	return j, nil
}

// admit fails unless the install may start from this journal. It changes nothing.
func (g *guard) admit(ctx context.Context, j *journal.Journal) error {
	if err := g.checkOffline(j); err != nil {
		return err
	}
	if err := g.requireReadyDirectory(); err != nil {
		return err
	}
	if err := g.checkNoInspection(); err != nil {
		return err
	}
	return g.checkCluster(ctx)
}

// checkOffline compares the journal with the config and the flags.
func (g *guard) checkOffline(j *journal.Journal) error {
	config := *j.Config()
	planned, err := provision.Plan(config.Hosts, j.State())
	if err != nil {
		return refuse(JournalRefused, "%w", err)
	}
	config.Hosts = planned
	g.state, g.config = j.State(), &config
	if err := g.checkHostNames(); err != nil {
		return err
	}
	return g.checkBootstrap()
}

// checkHostNames keeps a mistyped name from being ignored.
func (g *guard) checkHostNames() error {
	names := hostNames(g.config.Hosts, func(host.Host) bool { return true })
	for _, name := range g.Policy.TakeOver {
		if name != host.AllHosts && !slices.Contains(names, name) {
			return badInput("--take-over: %q is not a host of the config; those are %s, or %s",
				name, strings.Join(names, ", "), host.AllHosts)
		}
	}
	names = hostNames(g.config.Hosts, func(h host.Host) bool { return h.Install })
	for _, wipe := range g.Policy.Wipes {
		if !slices.Contains(names, wipe.Host) {
			return badInput("--wipe: %q is not a host that metalstrap installs; those are %s",
				wipe.Host, strings.Join(names, ", "))
		}
	}
	return nil
}

// checkBootstrap keeps a second bootstrap machine from masters that got their certificates from the first.
// Each one makes a new etcd CA and an empty etcd, so it starts another cluster.
func (g *guard) checkBootstrap() error {
	if !g.newBootstrap || !g.state.HadBootstrap && !g.state.HandedOff {
		return nil
	}
	names := hostNames(g.config.Hosts, func(h host.Host) bool {
		entry, found := g.state.Find(h)
		return found && h.IsControlPlane() && (entry.Finished() || entry.Stage == host.Bootable || entry.Uncertain)
	})
	if len(names) == 0 {
		return nil
	}
	return refuse(BootstrapGone, "an earlier bootstrap machine has installed %s. A new one makes a new etcd CA and an "+
		"empty etcd, which installed hosts can't join. If their cluster is up, it needs no bootstrap machine, "+
		"and 'metalstrap serve' finishes what is left. If not, pass --reinstall to install EVERY control-plane host again",
		strings.Join(names, ", "))
}

// checkDirectory looks for reasons why the cluster can't form.
func (g *guard) checkDirectory() installconfig.Problems {
	begun := slices.ContainsFunc(g.state.Entries(), journal.Entry.Begun)
	return g.Directory.Check(installconfig.CheckOptions{
		Now: time.Now(), Begun: begun || g.managed, ServesHere: g.servesHere, ReleaseImage: g.Sources.ReleaseImage,
	})
}

func (g *guard) requireReadyDirectory() error {
	problems := g.checkDirectory()
	sayWarnings(problems, g.Say)
	if err := problems.Err(); err != nil {
		return badInput("the install directory %s is not ready:\n%w", g.Directory.Path, err)
	}
	return nil
}

// checkCluster asks the kubeconfig's cluster whether it runs a host that this install has yet to boot.
// It does so at every start, as the journal may be an old copy. --take-over doesn't lift it.
func (g *guard) checkCluster(ctx context.Context) error {
	kubeconfig := cmp.Or(g.Kubeconfig, g.Directory.Kubeconfig)
	untouched := hostNames(g.config.Hosts, g.isYetToBoot)
	if kubeconfig == "" || g.state.GuardWaived || len(untouched) == 0 && !g.newBootstrap {
		return nil
	}
	running, err := handoff.FindRunning(ctx, kubeconfig, g.config.Hosts)
	// Once an install is under way, the API that answers is its own, or that of its bootstrap machine.
	underWay := g.state.HadBootstrap || slices.ContainsFunc(g.config.Hosts, g.hasBooted)
	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted while the cluster was asked which hosts it runs")
	case errors.Is(err, handoff.ErrCannotTell) && underWay:
		return nil
	case errors.Is(err, handoff.ErrCannotTell):
		return refuse(ClusterUnknown, "%w. It may run on these servers: "+
			"to overwrite them all the same, pass --reinstall", err)
	case err != nil:
		return InputError{err}
	case underWay && !g.newBootstrap:
		running = slices.DeleteFunc(running, func(name string) bool { return !slices.Contains(untouched, name) })
	}
	if len(running) == 0 {
		return nil
	}
	return refuse(ClusterRunning, "the cluster of %s is running, and has %s, so this run would destroy it. To resume its "+
		"install, name that install's state folder with 'metalstrap serve --state-dir'. To overwrite it, pass --reinstall",
		kubeconfig, strings.Join(running, ", "))
}

// isYetToBoot is false for a worker that was given up, which the cluster may well be running.
func (g *guard) isYetToBoot(h host.Host) bool {
	entry, _ := g.state.Find(h)
	return h.Install && !entry.Booted() && entry.Left == ""
}

func (g *guard) hasBooted(h host.Host) bool {
	entry, found := g.state.Find(h)
	return found && entry.Booted()
}

func (g *guard) isFinished(h host.Host) bool {
	entry, found := g.state.Find(h)
	return found && entry.Finished()
}

// mayBeOn reports whether the server at a host's BMC address is ours to restart.
func (g *guard) mayBeOn(h host.Host) bool {
	address := h.BMC.Address.Text
	bootedThere := func(entry journal.Entry) bool { return entry.BootedBMC() == address }
	// Once Ironic has stopped, the cluster powers its workers on.
	return g.Policy.MayTakeOver(h.Name) || g.state.Replaced.Has(address) || g.state.IronicStopped ||
		slices.ContainsFunc(g.state.Entries(), bootedThere)
}

// predict makes the offline checks without taking the state folder. Whatever they find, it leaves a plan.
// An error with the cause AlreadyManaged only means that the plan is that of the config alone.
func (g *guard) predict() error {
	g.config = g.Directory.Config
	j, err := g.openJournal(journal.Preview)
	g.managed = causeOf(err) == AlreadyManaged
	if g.managed {
		return refusal{AlreadyManaged, errors.New("a running daemon or a bootstrap VM has these hosts, so this is what " +
			"the config alone says. 'metalstrap status' shows which are installed, and 'metalstrap retry' sends a correction")}
	} else if err != nil {
		return err
	}
	if j.Corrected() {
		g.Say("serve will use the config that came with the last retry, until " + g.Directory.ConfigPath + " is edited")
	}
	return g.checkOffline(j)
}

func hostNames(hosts []host.Host, wanted func(host.Host) bool) (names []string) {
	for _, h := range hosts {
		if wanted(h) {
			names = append(names, h.Name)
		}
	}
	return names
}
