package usecase

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/status"
)

// resumePoint is where a run of Install takes up the work.
type resumePoint int

const (
	fromTheChecks resumePoint = iota
	// fromTheChecksAgain is fromTheChecks with a --reinstall that has yet to act.
	fromTheChecksAgain
	fromTheVM
	fromTheWaits
	finished
)

// installFacts is all that decides the resume point.
type installFacts struct {
	// invocation spells the commands in a refusal.
	invocation status.Invocation
	// reinstall is the flag.
	reinstall bool
	record    installRecord
	// infraID is that of the directory's Ignition configs.
	infraID string
	// state is the directory's own journal. It is zero if there is none, or it can't be read.
	state journal.State
	// vmHasHosts means that a bootstrap VM has run, and has not been removed.
	vmHasHosts bool
	// mayHaveBegun means that a journal in some state folder has, or may have, booted a host for this directory.
	mayHaveBegun bool
}

func readInstallFacts(target Target, reinstall bool) (installFacts, error) {
	folder := journal.Local(target.Dir)
	f := installFacts{invocation: target.Invocation(), reinstall: reinstall, infraID: identify(target).InfraID}
	var err error
	if f.record, err = readInstallRecord(folder); err != nil {
		return f, err
	}
	err = bootstrapvm.CheckNoVM(folder)
	f.vmHasHosts = errors.Is(err, bootstrapvm.ErrManaged)
	if err != nil && !f.vmHasHosts {
		return f, BadInputUnlessMachine(err)
	}
	// What is wrong with the journal is for the guard to say.
	f.state, _ = folder.Read()
	f.mayHaveBegun = slices.ContainsFunc(journal.Known(folder, target.Dir), func(known journal.Folder) bool {
		state, err := known.Read()
		if err != nil {
			return known.WasLastUsedWith(target.Dir) || known == folder && !errors.Is(err, fs.ErrNotExist)
		}
		return hasBegun(state) && (known == folder || state.Cluster.InfraID == f.infraID)
	})
	return f, nil
}

func hasBegun(state journal.State) bool {
	return state.HeldBy != "" || slices.ContainsFunc(state.Entries(), journal.Entry.Booted)
}

// reinstallHasActed reports whether the journal is the one that 'install --reinstall' started.
// Until that has touched a host, the flag may as well act again.
func (f installFacts) reinstallHasActed() bool {
	consent := f.record.Reinstall
	return consent != nil && f.state.InstallID != consent.Replaces && f.state.Cluster.InfraID == f.infraID &&
		hasBegun(f.state)
}

func (f installFacts) resumePoint() (resumePoint, error) {
	destroy := f.invocation.Command("destroy")
	ofThisCluster := f.state.InstallID != "" && f.state.Cluster.InfraID == f.infraID
	isFinished := ofThisCluster && f.record.InstallID == f.state.InstallID && f.record.isDone(StageCluster)
	startsAgain := f.reinstall && !f.reinstallHasActed()
	switch {
	case f.record.Destroy != nil && !f.record.Destroy.SetAside:
		return 0, badInput("a destroy of this directory was cut short. Finish it first: %s", destroy)
	case startsAgain && f.vmHasHosts:
		return 0, badInput("the bootstrap VM of an unfinished install has these hosts. Leave out --reinstall to resume "+
			"that install, or end it first: %s", destroy)
	case startsAgain:
		return fromTheChecksAgain, nil
	case f.vmHasHosts:
		return fromTheVM, nil
	case isFinished && f.reinstall:
		return 0, badInput("--reinstall has acted, and its cluster is finished, so nothing was changed. The flag acts once, "+
			"so that a repeated command can't wipe the hosts twice. Leave it out to see that cluster's addresses. "+
			"To install once more, first run: %s", destroy)
	case isFinished:
		return finished, nil
	case ofThisCluster && f.state.HandedOff:
		return fromTheWaits, nil
	default:
		return fromTheChecks, nil
	}
}
