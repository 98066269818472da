// Package journal owns the state folder: its layout, its lock, and the install journal, which keeps what has
// been done to each host so that nothing is done twice. It decides which copy of the journal counts, and what
// --reinstall and --forget may do.
package journal

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/secret"
)

var errNotWritable = errors.New("the journal is not committed, or is closed")

// Journal is the journal of a state folder. It is safe for concurrent use.
type Journal struct {
	options Options
	// lock is nil in a preview.
	lock *os.File
	key  secret.String
	// correction is the config of the last retry, as it was when the journal was opened.
	correction *installconfig.Config
	// dropsHosts means that Commit must back up the file first.
	dropsHosts bool

	// writing is held for a whole write, and guards file, which is nil unless the journal is committed.
	writing sync.Mutex
	file    *file

	// mu is never held during I/O, so that readers don't wait for the disk.
	mu    sync.Mutex
	state State
	// waiting collects the entries that arrive while another write is under way.
	waiting *batch
}

// batch is entries that are stored with one write.
type batch struct {
	entries []Entry
	// stored and err are guarded by Journal.writing.
	stored bool
	err    error
}

// Folder returns the state folder.
func (j *Journal) Folder() Folder { return j.options.Folder }

// Key returns the secret from which the hosts' URLs and all fingerprints are derived.
func (j *Journal) Key() secret.String { return j.key }

// State returns a copy of what is stored or, before Commit, of what will be.
func (j *Journal) State() State {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.state.clone()
}

// Entry returns what is stored of one host. It is zero if nothing is.
func (j *Journal) Entry(id host.ID) Entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.state.Hosts[id]
}

// Put stores one host durably, at a cost that doesn't depend on the number of hosts.
// Calls that come at once share a write. If it fails, the journal is as it was.
func (j *Journal) Put(entry Entry) error {
	if entry.ID == "" {
		return fmt.Errorf("the journal can't store %s, which has no ID", entry.Name)
	}
	j.mu.Lock()
	if j.waiting == nil {
		j.waiting = &batch{}
	}
	ours := j.waiting
	ours.entries = append(ours.entries, entry)
	j.mu.Unlock()

	j.writing.Lock()
	defer j.writing.Unlock()
	if !ours.stored {
		j.mu.Lock()
		j.waiting = nil
		j.mu.Unlock()
		ours.stored, ours.err = true, j.store(ours.entries)
	}
	return ours.err
}

func (j *Journal) store(entries []Entry) error {
	put := func(state *State) {
		for _, entry := range entries {
			state.Hosts[entry.ID] = entry
		}
	}
	if j.file == nil || !j.file.append(entries) {
		return j.rewrite(put)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	put(&j.state)
	return nil
}

// Remove drops one host.
func (j *Journal) Remove(id host.ID) error {
	return j.Update(func(state *State) { delete(state.Hosts, id) })
}

// Update stores a change to the install as a whole, by writing the whole file. If it fails, the journal is as it was.
func (j *Journal) Update(change func(*State)) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	return j.rewrite(change)
}

func (j *Journal) rewrite(change func(*State)) error {
	if j.file == nil {
		return errNotWritable
	}
	state := j.State()
	change(&state)
	if err := j.file.replace(state); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.state = state
	return nil
}

// Close lets another process use the state folder. Closing it again does nothing.
func (j *Journal) Close() error {
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.file != nil && (j.file.layout == nil || j.file.layout.count > 0) {
		// This only folds the updates into the state, for whoever reads the file. They are durable already.
		_ = j.file.replace(j.State())
	}
	lock := j.lock
	j.file, j.lock = nil, nil
	if lock == nil {
		return nil
	}
	return lock.Close()
}
