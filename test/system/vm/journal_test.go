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
	"testing"

	"github.com/vincent-petithory/dataurl"

	"github.com/metalstrap/metalstrap/test/lab/libvirt"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

const staticIP = "127.7.0.9"

func TestPromiseAFinishedHostIsNeverInstalledAgainWhateverBecomesOfTheVM(t *testing.T) {
	t.Parallel()
	rig.Isolated(t, func(t *testing.T) {
		s := newSite(t, "127.7.0.5", libvirt.Options{})
		s.configure(rig.Object{"bootstrapExternalStaticIP": staticIP, "bootstrapExternalStaticGateway": "127.7.0.1"})
		s.installThroughTwoVMs()
		s.removeByHand()
		s.loseTheJournal()
		s.ExpectInstalled()
	})
}

func (s *site) installThroughTwoVMs() {
	s.Host("m0").BMC.SetFaults(redfish.Faults{Away: true})
	s.expect(0, s.create())
	stop := s.runGuestDaemon()
	s.expect(1, destroy(), "the hand-off is not finished")
	s.expectRunning()
	s.expect(2, []string{"serve"}, "one manager at a time")
	s.expect(2, []string{"serve", "--reinstall", "--state-dir", s.t.TempDir()}, "one manager at a time")
	s.expect(2, s.create("--reinstall"), "exists")
	s.expect(0, destroy("--force"), "saved the journal")
	stop()

	s.Host("m0").BMC.SetFaults(redfish.Faults{})
	s.expect(0, s.create())
	stop = s.runGuestDaemon()
	s.expect(0, statusOfVM("--wait"), "deployed")
	s.expect(0, destroy(), "saved the journal")
	stop()
	s.expectNothingOfOurs()
	s.expect(0, []string{"serve", "--exit-when-done"})
}

func (s *site) removeByHand() {
	s.expect(0, s.create())
	stop := s.runGuestDaemon()
	s.expect(0, statusOfVM("--wait"), "deployed")
	stop()

	root, err := os.Stat(s.host.Volume("root.qcow2"))
	s.Must(err)
	s.undefine()
	s.expect(2, []string{"serve"}, "vm destroy")
	s.expect(0, s.create(), "starting it from the disk that it has")
	if again, _ := os.Stat(s.host.Volume("root.qcow2")); !os.SameFile(root, again) {
		s.t.Error("the disk with the journal was replaced")
	}
}

func (s *site) loseTheJournal() {
	s.undefine()
	s.Must(os.Remove(s.host.Volume("root.qcow2")))
	s.expect(2, s.create(), "lost its volume root.qcow2")
	s.expect(1, destroy(), "--force")
	s.expect(0, destroy("--force"), "the journal was not saved")
	s.expectNothingOfOurs()
	for _, args := range [][]string{s.create(), {"serve"}, {"serve", "--state-dir", s.t.TempDir()}} {
		s.expect(2, args, "out of date", "--reinstall")
	}
	s.expect(0, s.create("--reinstall"))
	if journal := s.guestFiles()[".metalstrap/journal.json"]; !bytes.Contains(journal, []byte(`"hosts": {}`)) {
		s.t.Errorf("with --reinstall, the VM goes on from %s", journal)
	}
}

func (s *site) undefine() {
	domain := s.domain()
	s.Must(s.host.DomainDestroy(domain))
	s.Must(s.host.DomainUndefine(domain))
}

// statusOfVM puts back the default that the rig's variable replaces.
func statusOfVM(flags ...string) []string {
	return append([]string{"status", "--status-listen=127.0.0.1:6190"}, flags...)
}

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
	text, err := os.ReadFile(s.host.Volume("config.ign"))
	s.Must(err)
	s.Must(json.Unmarshal(text, &config))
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
