package journal

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Known returns the state folders that may have a journal of an install directory, each once: the given one, the
// directory's own, the one that was last used with it, and the service's.
func Known(given Folder, installDir string) (folders []Folder) {
	for _, folder := range []Folder{given, Local(installDir), readPointer(installDir).Folder, ServiceFolder} {
		if folder != "" && !slices.ContainsFunc(folders, folder.is) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// IsLocalTo reports whether the folder is an install directory's own.
func (f Folder) IsLocalTo(installDir string) bool { return f.is(Local(installDir)) }

// WasLastUsedWith reports whether an install directory's last run had this state folder.
func (f Folder) WasLastUsedWith(installDir string) bool { return f.is(readPointer(installDir).Folder) }

// Lock keeps every daemon out of the folder, until the file is closed.
func (f Folder) Lock() (*os.File, error) { return f.lock(lockFile, f.busy()) }

// SetAside moves the journal, and all else that belongs to its install, into another folder on the same file system.
// The state folder is then as good as new. Its lock must be held, and it must have no VM.
// It can be repeated after a failure.
func (f Folder) SetAside(to string) error {
	entries, err := os.ReadDir(string(f))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !belongsToInstall(entry.Name()) {
			continue
		}
		if err := os.MkdirAll(to, 0o700); err != nil {
			return err
		}
		if err := os.Rename(f.Path(entry.Name()), filepath.Join(to, entry.Name())); err != nil {
			return err
		}
	}
	// The lock file stays, as it is held. It only loses the line that says that there was a journal.
	if err := os.Truncate(f.Path(lockFile), 0); err != nil {
		return err
	}
	return f.sync()
}

// belongsToInstall goes by our names, since --state-dir may name a folder that holds other things too.
// Backups, rotated logs, PID files and pipes have one of them before a dot.
func belongsToInstall(name string) bool {
	return slices.ContainsFunc([]string{
		FileName, HandoffDir, IronicDir, IronicImageDir, DHCPDir, DaemonLog, IronicLog, DnsmasqLog, AgentLogsDir, KeyFile,
		CAFile, CACertificateFile, RegistryAuthFile, StatusTokenFile, StatusCAFile, LastStatusFile, PreflightFile,
		ServeFile, correctionFile,
	}, func(ours string) bool { return name == ours || strings.HasPrefix(name, ours+".") })
}

// RemovePointer makes an install directory forget the state folder that was last used with it.
func RemovePointer(installDir string) error {
	return removeIfPresent(filepath.Join(installDir, PointerFile))
}
