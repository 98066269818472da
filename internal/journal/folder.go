package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Folder is the path of a state folder.
type Folder string

// ServiceFolder is the state folder of metalstrap.service.
const ServiceFolder Folder = "/var/lib/metalstrap"

// LocalName is the name of the state folder inside an install directory.
const LocalName = ".metalstrap"

// Local returns the state folder inside an install directory, which is the default one.
func Local(installDir string) Folder { return Folder(filepath.Join(installDir, LocalName)) }

// Inspection returns the folder inside f where an inspection keeps its journal and its logs.
func (f Folder) Inspection() Folder { return Folder(f.Path(InspectDir)) }

// The names in a state folder.
const (
	// FileName is the install journal.
	FileName = "journal.json"
	// HandoffDir holds the hosts' records for the cluster.
	HandoffDir = "handoff"
	// IronicDir holds Ironic's config and database.
	IronicDir = "ironic"
	// IronicImageDir is where Ironic's image is laid out for podman to load.
	IronicImageDir = "ironic-image"
	// InspectDir is the state folder of an inspection. Its journal has only the servers that are yet to be put back.
	InspectDir = "inspect"
	// DHCPDir holds dnsmasq's config and leases.
	DHCPDir = "dhcp"
	// DaemonLog is metalstrap's own log.
	DaemonLog = "metalstrap.log"
	// IronicLog is Ironic's output.
	IronicLog = "ironic.log"
	// DnsmasqLog is dnsmasq's output.
	DnsmasqLog = "dnsmasq.log"
	// AgentLogsDir holds the archives that Ironic collects from the agents.
	AgentLogsDir = "agent-logs"
	// KeyFile holds the key from which the hosts' URLs and all fingerprints are derived.
	KeyFile = "url-key"
	// CAFile is the CA, with its key, that signs the certificates of the ports that hosts and BMCs call.
	CAFile = "authority.pem"
	// CACertificateFile is that CA without its key, for BMCs that verify the image server.
	CACertificateFile = "ca.crt"
	// RegistryAuthFile is where the first release kept the pull secret, for podman.
	RegistryAuthFile = "registry-auth.json"
	// StatusTokenFile holds the token of the status endpoint.
	StatusTokenFile = "status-token"
	// StatusCAFile is the CA of the status endpoint's HTTPS port.
	StatusCAFile = "status-authority.pem"
	// LastStatusFile is the status with which a daemon ended. Commit removes it.
	LastStatusFile = "last-status.json"
	// PreflightFile is what the last run of the BMC checks found, for the support bundle.
	PreflightFile = "preflight.json"
	// ServeFile has the version and the flags of the last run of serve, for the support bundle.
	ServeFile = "serve.json"
	// VMRecordFile says which bootstrap VM was made from the install directory.
	VMRecordFile = "vm.json"
	// InstallRecordFile is what 'install' and 'destroy' remember between runs.
	InstallRecordFile = "install.json"
	// InstallerDir is where openshift-install works, on copies of the config and the manifests.
	InstallerDir = "installer"

	backupFile      = FileName + ".replaced"
	correctionFile  = "corrected-config.json"
	lockFile        = "lock"
	installLockFile = "install.lock"
	vmLockFile      = "vm.lock"
)

// Path returns the path of a name in the folder.
func (f Folder) Path(name string) string { return filepath.Join(string(f), name) }

// Has reports whether any of the names exists in the folder.
func (f Folder) Has(names ...string) bool {
	for _, name := range names {
		if _, err := os.Stat(f.Path(name)); err == nil {
			return true
		}
	}
	return false
}

// Create makes the folder, for its owner alone, if it doesn't exist.
func (f Folder) Create() error { return os.MkdirAll(string(f), 0o700) }

// is reports whether two paths lead to one folder.
func (f Folder) is(other Folder) bool {
	ours, ourErr := os.Stat(string(f))
	theirs, theirErr := os.Stat(string(other))
	if ourErr != nil || theirErr != nil {
		return f == other
	}
	return os.SameFile(ours, theirs)
}

// busyError says that another process has a lock. It matches syscall.EWOULDBLOCK.
type busyError string

func (b busyError) Error() string { return string(b) }
func (busyError) Unwrap() error   { return syscall.EWOULDBLOCK }

// IsBusy reports whether an error says that another process is using a state folder.
func IsBusy(err error) bool {
	_, busy := errors.AsType[busyError](err)
	return busy
}

func (f Folder) busy() busyError {
	return busyError("another metalstrap is using the state folder " + string(f))
}

// LockVM locks out a second 'vm create' or 'vm destroy', until the file is closed.
func (f Folder) LockVM() (*os.File, error) {
	return f.lock(vmLockFile, "another 'metalstrap vm' is at work in this install directory")
}

// LockInstall locks out a second 'install' or 'destroy', until the file is closed.
func (f Folder) LockInstall() (*os.File, error) {
	return f.lock(installLockFile, "another 'metalstrap install' or 'destroy' is at work in this install directory")
}

func (f Folder) lock(name string, busy busyError) (*os.File, error) {
	if err := f.Create(); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(f.Path(name), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	// A process that only looks whether the folder is in use holds the lock for a moment, so it is tried a few times.
	take := func() (bool, error) { return true, syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) }
	pauses := backoff.WithBackOff(backoff.NewConstantBackOff(50 * time.Millisecond))
	if _, err := backoff.Retry(context.Background(), take, pauses, backoff.WithMaxTries(5)); err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, busy
		}
		return nil, fmt.Errorf("lock %s: %w", file.Name(), err)
	}
	return file, nil
}

// inUse reports whether a process has the folder's journal open.
func (f Folder) inUse() bool {
	file, err := os.Open(f.Path(lockFile))
	if err != nil {
		return false
	}
	defer file.Close()
	return errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// hadJournal reports whether a journal was ever committed here. Commit leaves a line in the lock file.
func (f Folder) hadJournal() bool {
	info, err := os.Stat(f.Path(lockFile))
	return err == nil && info.Size() > 0
}

// RemoveLastStatus drops the status with which a daemon ended, as a new run is about to begin.
func (f Folder) RemoveLastStatus() error { return removeIfPresent(f.Path(LastStatusFile)) }

// sync makes the folder's new and renamed files outlast a loss of power.
func (f Folder) sync() error {
	folder, err := os.Open(string(f))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
