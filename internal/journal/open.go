package journal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// Options says which journal to open, and for what.
type Options struct {
	Folder Folder
	// Directory is the install directory. If Folder has no journal, the one in the directory's own state folder
	// is resumed from. Without a directory, no other folder is looked at.
	Directory *installconfig.Directory
	// Service is the state folder of this machine's service, if that is to be looked at too.
	Service Folder
	// Reinstall sets every journal aside, and starts an empty one.
	Reinstall bool
	// Forget lists MACs of hosts that have left the config.
	Forget []string
}

// Open takes the state folder for this process alone, decides which journal counts, and applies --reinstall and
// --forget in memory. Nothing is stored, and nothing can be, until Commit.
func Open(options Options) (*Journal, error) {
	lock, err := options.Folder.lock(lockFile, options.Folder.busy())
	if err != nil {
		return nil, err
	}
	j, err := decide(options)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	j.lock = lock
	if j.state.InstallID == "" {
		j.state.InstallID = rand.Text()[:10]
	}
	return j, nil
}

// Preview returns what Open would, but takes no lock, creates no file, and can't be committed.
// The same files give the same state.
func Preview(options Options) (*Journal, error) {
	if options.Folder.inUse() {
		return nil, options.Folder.busy()
	}
	return decide(options)
}

func decide(options Options) (*Journal, error) {
	j := &Journal{options: options}
	var err error
	j.key, err = secret.Read(options.Folder.Path(KeyFile))
	if errors.Is(err, fs.ErrNotExist) {
		j.key = secret.Generate()
	} else if err != nil {
		return nil, err
	}
	if err := j.readCorrection(); err != nil {
		return nil, err
	}
	if j.state, err = j.findCopies().choose(); err != nil {
		return nil, err
	}
	j.dropsHosts = options.Reinstall
	for _, mac := range options.Forget {
		if err := j.forget(mac); err != nil {
			return nil, fmt.Errorf("--forget %s: %w", mac, err)
		}
	}
	return j, nil
}

func (j *Journal) cluster() Cluster {
	directory := j.options.Directory
	if directory == nil {
		return Cluster{}
	}
	return Cluster{Name: directory.Config.ClusterName, BaseDomain: directory.Config.BaseDomain, InfraID: directory.InfraID}
}

func (j *Journal) configuredHosts() []host.Host {
	if config := j.Config(); config != nil {
		return config.Hosts
	}
	return nil
}

// forget accepts a MAC that the journal doesn't have, so that a command can be repeated.
func (j *Journal) forget(mac string) error {
	for _, h := range j.configuredHosts() {
		if h.BootMAC == mac {
			return errors.New("that host is still in the config, and would be installed again")
		}
	}
	for _, entry := range j.state.Entries() {
		if !slices.Contains(entry.MACs(), mac) {
			continue
		}
		if i := slices.IndexFunc(j.configuredHosts(), entry.describes); i >= 0 {
			return fmt.Errorf("that host is still in the config, as %s under another of its NICs, and would be installed again",
				j.configuredHosts()[i].Name)
		}
		if j.state.IronicStopped {
			return fmt.Errorf("it is too late, as Ironic has stopped and the hosts belong to the cluster. "+
				"Put %s back in the config, and replace it in the cluster", entry.Name)
		}
		delete(j.state.Hosts, entry.ID)
		j.dropsHosts = true
		// The cluster may have a Node of the forgotten host, whose name its replacement takes.
		j.state.GuardWaived = j.state.GuardWaived || entry.Begun()
	}
	return nil
}

// Commit stores what Open decided, wholly or not at all. Call it once nothing can refuse the run any more.
// A journal that loses hosts by it is first copied to a backup of its own.
func (j *Journal) Commit() error {
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.lock == nil {
		return errors.New("only an open journal can be committed")
	}
	if j.file != nil {
		return nil
	}
	folder := j.Folder()
	if err := j.prepareCommit(); err != nil {
		return err
	}
	committed := &file{folder: folder}
	if err := committed.replace(j.State()); err != nil {
		return err
	}
	j.file = committed
	j.leavePointer()
	_, err := j.lock.WriteAt([]byte("This folder has a journal.\n"), 0)
	return errors.Join(err, j.dropOutdatedCorrection())
}

// prepareCommit makes the changes that do no harm if the journal itself can't be written.
func (j *Journal) prepareCommit() error {
	folder := j.Folder()
	if _, err := secret.ReadOrCreate(folder.Path(KeyFile), j.Key); err != nil {
		return err
	}
	if j.dropsHosts {
		if err := folder.backUp(); err != nil {
			return err
		}
	}
	return folder.RemoveLastStatus()
}

func removeIfPresent(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
