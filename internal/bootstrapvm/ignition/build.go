// Package ignition turns openshift-install's bootstrap.ign into one that runs metalstrap.
package ignition

import (
	"encoding/json"
	"fmt"

	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/journal"
)

// Places in the VM.
const (
	BinaryPath = "/usr/local/bin/metalstrap"
	InstallDir = "/etc/metalstrap"
	// StatusPort answers HTTPS, behind the token in the install directory.
	StatusPort = 6191
)

// Options say what goes into the VM.
type Options struct {
	Directory *installconfig.Directory
	// Binary is embedded, unless it has a URL or there is a Disk.
	Binary Binary
	Disk   *Disk
	// Flags are serve's, by name.
	Flags map[string]string
	// Files go into InstallDir, by their path inside it.
	Files map[string][]byte
	// Journal, if set, is what the daemon in the VM resumes from.
	Journal *journal.State
}

// Result is a bootstrap Ignition. It holds the cluster's secrets.
type Result struct {
	Config []byte
	// Removed names the units, files and manifests that were taken out.
	Removed []string
	// Network is what the VM must have.
	Network Network
	// HasJournal says that the VM resumes from an earlier run.
	HasJournal bool
}

// Build gives the same bytes for the same input. It creates the status credentials in the
// install directory, if they aren't there.
func Build(o Options) (*Result, error) {
	doc, err := readBase(o.Directory)
	if err != nil {
		return nil, err
	}
	result := &Result{}
	if result.Network, err = expectedNetwork(doc, o.Directory); err != nil {
		return nil, err
	}
	doc.removeOurs()
	if result.Removed, err = doc.removeStock(o.Directory.Config); err != nil {
		return nil, fmt.Errorf("%s: %w", o.Directory.BootstrapIgnition, err)
	}
	if err := doc.addSettings(o, result.Network); err != nil {
		return nil, err
	}
	if result.HasJournal, err = doc.addDirectory(o); err != nil {
		return nil, err
	}
	doc.addNetwork(result.Network, o.Directory.Config)
	doc.addUnits()
	if err := doc.addDisk(o.Disk, o.Binary); err != nil {
		return nil, err
	}
	// Before the binary, which would only make the check slow.
	if err := doc.validate(); err != nil {
		return nil, fmt.Errorf("with metalstrap's files added, bootstrap.ign %w", err)
	}
	if o.Disk == nil {
		if err := doc.addBinary(o.Binary); err != nil {
			return nil, err
		}
	}
	result.Config, err = json.Marshal(doc.root)
	return result, err
}

// Packed is the config, compressed inside another. Ignition reads QEMU's fw_cfg in quadratic time.
func (r *Result) Packed() []byte {
	return fmt.Appendf(nil, `{"ignition":{"version":%q,"config":{"replace":{"compression":"gzip","source":%q}}}}`,
		defaultVersion, dataURL(gzipped(r.Config)))
}
