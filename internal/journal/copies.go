package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"github.com/metalstrap/metalstrap/internal/host"
)

const orReinstall = "pass --reinstall to install EVERY control-plane host again"

// stored is what one state folder holds.
type stored struct {
	folder Folder
	state  State
	// err says why there is no state.
	err               error
	hadJournal, inUse bool
}

func (s stored) path() string { return s.folder.Path(FileName) }

// absent reports whether the folder has never had a journal.
func (s stored) absent() bool { return errors.Is(s.err, fs.ErrNotExist) && !s.hadJournal }

// copies is every journal that may know of an install directory's hosts. The choice among them does no I/O.
type copies struct {
	cluster   Cluster
	hosts     []host.Host
	reinstall bool

	own stored
	// local is the install directory's own state folder, if that is not the one in use.
	local *stored
	// others holds local too.
	others  []stored
	pointer pointer
	// pointsHere means that the pointer names the folder in use.
	pointsHere bool
}

func (j *Journal) findCopies() copies {
	options := j.options
	read := func(folder Folder) stored {
		state, err := folder.Read()
		return stored{folder: folder, state: state, err: err, hadJournal: folder.hadJournal()}
	}
	c := copies{cluster: j.cluster(), hosts: j.configuredHosts(), reinstall: options.Reinstall, own: read(options.Folder)}
	if options.Directory == nil {
		return c
	}
	c.pointer = readPointer(options.Directory.Path)
	c.pointsHere = c.pointer.Folder.is(options.Folder)
	local := Local(options.Directory.Path)
	seen := []Folder{options.Folder}
	for _, folder := range []Folder{local, c.pointer.Folder, options.Service} {
		if folder == "" || slices.ContainsFunc(seen, folder.is) {
			continue
		}
		other := read(folder)
		other.inUse = folder.inUse()
		seen, c.others = append(seen, folder), append(c.others, other)
		if folder == local {
			c.local = &other
		}
	}
	return c
}

// choose returns the state to work from, or says why none can be trusted.
func (c copies) choose() (State, error) {
	for _, other := range c.others {
		if other.inUse && other.state.Cluster == c.cluster {
			return State{}, other.folder.busy()
		}
	}
	if c.reinstall {
		return c.replaceAll(), nil
	}
	state, err := c.resume()
	if err != nil {
		return State{}, err
	}
	for _, other := range c.others {
		if err := c.checkNotBehind(state, other); err != nil {
			return State{}, err
		}
	}
	return state, c.checkPointer(state)
}

func (c copies) empty() State { return State{Cluster: c.cluster}.clone() }

// replaceAll starts an empty journal that remembers which servers and installs it replaces.
func (c copies) replaceAll() State {
	state := c.empty()
	state.GuardWaived = true
	if c.own.err == nil {
		state.Replaced.add(c.own.state)
	}
	for _, other := range c.others {
		if other.err == nil && (other.state.Cluster == c.cluster || c.mayHaveInstalled(other.state)) {
			state.Replaced.add(other.state)
		}
	}
	if c.pointer.Folder != "" {
		state.Replaced.add(State{InstallID: c.pointer.InstallID})
	}
	return state
}

// resume returns the state folder's own journal, else the install directory's, else an empty one.
func (c copies) resume() (State, error) {
	source := c.own
	if source.absent() {
		if c.local == nil || c.local.absent() || c.local.err == nil && c.local.state.Cluster != c.cluster {
			return c.empty(), nil
		}
		source = *c.local
	}
	switch {
	case errors.Is(source.err, fs.ErrNotExist):
		return State{}, fmt.Errorf("the journal %s is missing from a state folder that had one: "+
			"restore it from a copy, or %s",
			source.path(), orReinstall)
	case source.err != nil:
		return State{}, source.err
	case source.state.HeldBy != "":
		return State{}, outOfDate(source)
	case source.state.Cluster != c.cluster:
		return State{}, c.ofAnotherCluster(source)
	default:
		return source.state, nil
	}
}

// checkNotBehind fails if another folder knows of an install that ours would repeat.
func (c copies) checkNotBehind(ours State, other stored) error {
	theirs := other.state
	switch {
	case other.err != nil, ours.Replaced.HasInstall(theirs.InstallID):
		return nil
	case theirs.HeldBy != "":
		return outOfDate(other)
	case ours.InstallID != "" && theirs.Replaced.HasInstall(ours.InstallID):
		return fmt.Errorf("this install was replaced by a later one, with --reinstall: %s", resumeFrom(other))
	}
	for _, h := range c.hosts {
		if !isAhead(theirs, ours, h) {
			continue
		}
		if theirs.Cluster != c.cluster {
			return c.ofAnotherCluster(other)
		}
		return fmt.Errorf("the journal %s knows of an install of %s, which this run would repeat: %s",
			other.path(), h.Name, resumeFrom(other))
	}
	return nil
}

// isAhead reports whether one journal has taken the install of a host further than another.
func isAhead(theirs, ours State, h host.Host) bool {
	their, found := theirs.Find(h)
	if !found || !their.Begun() {
		return false
	}
	our, found := ours.Find(h)
	switch {
	case !found:
		return true
	case their.Finished():
		return !our.Finished()
	default:
		startedAgain := theirs.InstallID == ours.InstallID && our.Attempt > their.Attempt
		return !our.Begun() && !startedAgain
	}
}

// checkPointer fails if the last run of this cluster left its journal where it can't be read now.
func (c copies) checkPointer(ours State) error {
	last := c.pointer
	if last.Folder == "" || last.Cluster != c.cluster || c.pointsHere && c.own.err == nil {
		return nil
	}
	if last.InstallID == ours.InstallID || ours.Replaced.HasInstall(last.InstallID) {
		return nil
	}
	for _, known := range slices.Concat(c.others, []stored{c.own}) {
		if known.err == nil && (known.state.InstallID == last.InstallID || known.state.Replaced.HasInstall(last.InstallID)) {
			return nil
		}
	}
	return fmt.Errorf("%s in the install directory says that an install of this cluster was started with the state "+
		"folder %s, but its journal can't be read there, so any host may already be installed. "+
		"Name the folder that has it with --state-dir, as a user who may read it, or %s",
		PointerFile, last.Folder, orReinstall)
}

// mayHaveInstalled reports whether a journal has, or may have, begun the install of a configured host.
func (c copies) mayHaveInstalled(state State) bool {
	return state.HeldBy != "" || slices.ContainsFunc(c.hosts, func(h host.Host) bool { return isAhead(state, State{}, h) })
}

// ofAnotherCluster suggests another folder only where that would help.
func (c copies) ofAnotherCluster(s stored) error {
	problem := fmt.Sprintf("the journal %s is that of another cluster, %s, and this is %s",
		s.path(), s.state.Cluster, c.cluster)
	if c.mayHaveInstalled(s.state) {
		return fmt.Errorf("%s. That cluster was installed on servers that this config lists: "+
			"to overwrite it, %s", problem, orReinstall)
	}
	return fmt.Errorf("%s: choose another --state-dir, or %s", problem, orReinstall)
}

func outOfDate(s stored) error {
	return fmt.Errorf("the journal %s is out of date: the bootstrap VM %s resumed from it, and the VM's own journal "+
		"was never saved, so any host may already be installed. Put a copy of the VM's in its place, or %s",
		s.path(), s.state.HeldBy, orReinstall)
}

func resumeFrom(other stored) string {
	return fmt.Sprintf("resume it with `metalstrap serve --state-dir %s`, "+
		"or copy its %s into this run's state folder, or %s",
		shellescape.Quote(string(other.folder)), FileName, orReinstall)
}
