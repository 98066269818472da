//go:build system

package vm

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/vincent-petithory/dataurl"

	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

const staticIP = "127.7.0.9"

// runGuestDaemon does what the guest would: it runs serve at the VM's address, on the files in the VM's Ignition.
func (s *site) runGuestDaemon() (stop func()) {
	dir := s.t.TempDir()
	for name, content := range s.guestFiles() {
		s.Must(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		s.Must(os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	daemon := s.Serve("--dir", dir, "--remote-status-listen", staticIP+":6191")
	stop = func() { daemon.Stop() }
	s.t.Cleanup(stop)
	s.AwaitStatus("the daemon to answer", func(rig.Status) bool { return true })
	return stop
}

type resource struct{ Source, Compression string }

// guestFiles returns the install directory that the VM's Ignition holds.
func (s *site) guestFiles() map[string][]byte {
	var config struct {
		Ignition struct{ Config struct{ Replace resource } }
		Storage  struct {
			Files []struct {
				Path     string
				Contents resource
			}
		}
	}
	s.Must(json.Unmarshal([]byte(must.Read(s.t, s.host.Volume("config.ign"))), &config))
	s.Must(json.Unmarshal(s.read(config.Ignition.Config.Replace), &config))
	files := map[string][]byte{}
	for _, file := range config.Storage.Files {
		if name, ours := strings.CutPrefix(file.Path, "/etc/metalstrap/"); ours {
			files[name] = s.read(file.Contents)
		}
	}
	return files
}

func (s *site) read(r resource) []byte {
	decoded, err := dataurl.DecodeString(r.Source)
	s.Must(err)
	if r.Compression == "" {
		return decoded.Data
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(decoded.Data))
	s.Must(err)
	content, err := io.ReadAll(unpacked)
	s.Must(err)
	return content
}
