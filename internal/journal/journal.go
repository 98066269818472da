// Package journal keeps what has been done to each host, so that nothing is done twice.
package journal

import (
	"maps"
	"sync"
)

// Journal is the open journal of a state folder. It is safe for concurrent use.
type Journal struct {
	path   string
	unlock func() error

	// writing is held for a whole write, so that readers never wait for the disk.
	writing sync.Mutex
	mu      sync.Mutex
	state   State
}

// State returns a copy of what is stored.
func (j *Journal) State() State {
	j.mu.Lock()
	defer j.mu.Unlock()
	state := j.state
	state.Hosts = map[string]Entry{}
	maps.Copy(state.Hosts, j.state.Hosts)
	return state
}

// Update stores a change. If it fails, the journal is as it was.
func (j *Journal) Update(change func(*State)) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	state := j.State()
	change(&state)
	if err := state.Write(j.path); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.state = state
	return nil
}

// Close lets another daemon use the state folder.
func (j *Journal) Close() error { return j.unlock() }

// Entry returns what is stored of one host. It is zero if nothing is.
func (j *Journal) Entry(bootMAC string) Entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.state.Hosts[bootMAC]
}
