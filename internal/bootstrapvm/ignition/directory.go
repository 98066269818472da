package ignition

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/status"
)

// KubeconfigFile is where the kubeconfig belongs in Options.Files, if it is not the install directory's.
const KubeconfigFile = "auth/kubeconfig"

var kubeconfigReference = regexp.MustCompile(
	`(?m)(?:^|[\s{,])"?(certificate-authority|client-certificate|client-key|tokenFile|exec)"?\s*:`)

// addDirectory copies what serve reads, and nothing else: kubeadmin's password, for one, stays behind.
func (d document) addDirectory(o Options) (hasJournal bool, err error) {
	files, err := installFiles(o.Directory)
	if err != nil {
		return false, err
	}
	maps.Copy(files, o.Files)
	if key := firstGroup(kubeconfigReference, files[KubeconfigFile]); key != "" {
		return false, fmt.Errorf("the kubeconfig's %s names a file that the VM won't have; "+
			"use one that holds its credentials, as 'kubectl config view --flatten' prints", key)
	}
	if hasJournal, err = addJournal(o.Journal, files); err != nil {
		return false, err
	}
	if err := readCredentials(o.Directory, files); err != nil {
		return false, err
	}
	d.section("storage").add("directories", map[string]any{"path": InstallDir, "mode": 0o700})
	for _, name := range slices.Sorted(maps.Keys(files)) {
		d.write(path.Join(InstallDir, name), private, files[name])
	}
	return hasJournal, nil
}

func installFiles(directory *installconfig.Directory) (files map[string][]byte, err error) {
	files = map[string][]byte{"install-config.yaml": []byte(directory.ConfigText.Reveal())}
	if files[installconfig.SummaryFile], err = directory.Summary(); err != nil {
		return nil, err
	}
	for _, h := range directory.Config.Hosts {
		if !h.Install {
			continue
		}
		text, err := directory.Ignition(h.Role)
		if err != nil {
			return nil, err
		}
		files[string(h.Role)+".ign"] = []byte(text.Reveal())
	}
	for _, name := range []string{"metadata.json", KubeconfigFile} {
		if text, err := os.ReadFile(filepath.Join(directory.Path, name)); err == nil {
			files[name] = text
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return files, nil
}

func readCredentials(directory *installconfig.Directory, files map[string][]byte) error {
	folder := filepath.Join(directory.Path, journal.LocalName)
	_, err := status.OpenCredentials(folder)
	for _, name := range []string{journal.StatusTokenFile, journal.StatusCAFile} {
		if err == nil {
			files[path.Join(journal.LocalName, name)], err = os.ReadFile(filepath.Join(folder, name))
		}
	}
	return err
}

// addJournal reports whether the journal knows a host.
func addJournal(state *journal.State, files map[string][]byte) (hasHosts bool, err error) {
	if state == nil {
		return false, nil
	}
	files[path.Join(journal.LocalName, journal.FileName)], err = state.Encode()
	return len(state.Hosts) > 0, err
}
