package installer

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/internal/secret"
)

const (
	// baselineFile outlives the installer's state, which is the only other record of what 'create manifests' wrote.
	baselineFile = "metalstrap-manifests.json"
	// clusterConfig is the manifest by which the installer knows that a folder holds its own.
	clusterConfig = "manifests/cluster-config.yaml"
	// keysFolder is where the installer looks for keys that the user supplies.
	keysFolder = "tls"
)

func manifestFolders() []string { return []string{"manifests", "openshift"} }

// Manifests is what the user has put into an install directory besides the config.
//
// The folders may hold only the user's own files, or the output of 'create manifests' with the user's changes. That
// output has the certificates and the config of one cluster, so only the changes are carried over to a new one.
type Manifests struct {
	// own has the files that the user added or edited, and keys those of keysFolder, by their paths.
	own, keys map[string][]byte
	// deleted lists the files of 'create manifests' that the user removed.
	deleted []string
	base    baseline
}

// baseline is what one run of 'create manifests' wrote.
type baseline struct {
	InfraID string `json:"infraID"`
	// Sums has each file's SHA-256, by its path. Several of the installer's assets may hold a file of one name.
	Sums map[string][]string `json:"sha256"`
}

// wrote reports whether the installer wrote a file with this content.
func (b baseline) wrote(name string, content []byte) bool {
	return slices.Contains(b.Sums[name], sum(content))
}

// ReadManifests changes nothing.
func ReadManifests(dir string) (m Manifests, err error) {
	if m.own, err = readFolders(dir, manifestFolders()...); err != nil {
		return m, err
	}
	if m.keys, err = readFolders(dir, keysFolder); err != nil {
		return m, err
	}
	if _, generated := m.own[clusterConfig]; !generated {
		return m, nil
	}
	if m.base, err = readBaseline(dir); err != nil {
		return m, fmt.Errorf("%w: %s is from 'openshift-install create manifests', but that run's %s is gone, so nothing "+
			"tells your manifests from those with another cluster's certificates. Keep only your own files in "+
			"manifests and openshift", ErrInvalidInput, filepath.Join(dir, clusterConfig), stateFile)
	}
	for _, name := range slices.Sorted(maps.Keys(m.base.Sums)) {
		if _, kept := m.own[name]; !kept {
			m.deleted = append(m.deleted, name)
		}
	}
	maps.DeleteFunc(m.own, m.base.wrote)
	return m, nil
}

// Fingerprint changes whenever the user's part of the folders does.
func (m Manifests) Fingerprint() string {
	// Maps of strings can always be encoded.
	text, _ := json.Marshal([]any{m.own, m.keys, m.deleted})
	return sum(text)
}

func (m Manifests) changeAnything() bool { return len(m.own)+len(m.deleted) > 0 }

func (m Manifests) writeKeys(work string) (err error) {
	for name, content := range m.keys {
		err = errors.Join(err, writeFile(work, name, content))
	}
	return err
}

// applyTo makes the user's changes to the new manifests in work. The infraID is new with each run, and is replaced.
func (m Manifests) applyTo(work string) error {
	fresh, err := readFolders(work, manifestFolders()...)
	if err != nil {
		return err
	}
	oldID, newID := m.base.InfraID, ""
	if oldID != "" {
		created, err := readState(work)
		if err != nil {
			return err
		}
		newID = created.InfraID
	}
	var conflicts []string
	for _, name := range slices.Sorted(maps.Keys(m.own)) {
		_, isEdit := m.base.Sums[name]
		if content, remade := fresh[name]; isEdit && remade && !m.base.wrote(name, replaceID(content, newID, oldID)) {
			conflicts = append(conflicts, name)
		}
		err = errors.Join(err, writeFile(work, name, replaceID(m.own[name], oldID, newID)))
	}
	for _, name := range m.deleted {
		err = errors.Join(err, os.RemoveAll(filepath.Join(work, name)))
	}
	if len(conflicts) > 0 {
		return fmt.Errorf("%w: you edited %s, and the installer now writes that differently, so your edit would undo a "+
			"change. Make it in the config instead, and delete manifests/ and openshift/ but for the files that you added. "+
			"Or copy the config away, run 'openshift-install create ignition-configs' yourself, and put the config back: "+
			"install uses such files as they are", ErrInvalidInput, strings.Join(conflicts, ", "))
	}
	return err
}

func replaceID(content []byte, from, to string) []byte {
	if from == "" {
		return content
	}
	return bytes.ReplaceAll(content, []byte(from), []byte(to))
}

// readFolders returns the files directly in each folder, which is as deep as the installer looks.
func readFolders(dir string, folders ...string) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, folder := range folders {
		entries, err := os.ReadDir(filepath.Join(dir, folder))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			name := path.Join(folder, entry.Name())
			info, err := os.Stat(filepath.Join(dir, name))
			if strings.HasPrefix(entry.Name(), ".#") || err == nil && !info.Mode().IsRegular() {
				// Emacs marks a file that is being edited with a link that leads nowhere.
				continue
			}
			if files[name], err = os.ReadFile(filepath.Join(dir, name)); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

// readBaseline prefers the installer's state, as the user may have run 'create manifests' again.
func readBaseline(dir string) (baseline, error) {
	base, err := readState(dir)
	if err == nil {
		return base, nil
	}
	text, err := os.ReadFile(filepath.Join(dir, baselineFile))
	if err == nil {
		err = json.Unmarshal(text, &base)
	}
	return base, err
}

// saveBaseline keeps what the installer's state says of 'create manifests', if it says anything.
func saveBaseline(dir string) error {
	base, noBaseline := readState(dir)
	if noBaseline != nil {
		return nil
	}
	text, err := json.MarshalIndent(base, "", " ")
	if err != nil {
		return err
	}
	return secret.WriteFile(filepath.Join(dir, baselineFile), append(text, '\n'))
}

// readState fails unless the installer's last command was 'create manifests'.
// A later one stores the manifests as it has read them, with the user's changes.
func readState(dir string) (baseline, error) {
	file := filepath.Join(dir, stateFile)
	text, err := os.ReadFile(file)
	if err != nil {
		return baseline{}, err
	}
	var assets map[string]any
	if err := json.Unmarshal(text, &assets); err != nil {
		return baseline{}, fmt.Errorf("%s: %w", file, err)
	}
	base := baseline{Sums: map[string][]string{}}
	clusterID, _ := assets["*installconfig.ClusterID"].(map[string]any)
	base.InfraID, _ = clusterID["InfraID"].(string)
	base.collect(assets)
	if base.InfraID == "" || base.Sums[clusterConfig] == nil || assets["*bootstrap.Bootstrap"] != nil {
		return baseline{}, fmt.Errorf("%s is not as 'create manifests' leaves it", file)
	}
	return base, nil
}

// collect finds the files in the installer's assets, each of which keeps them in fields of its own.
func (b baseline) collect(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			b.collect(item)
		}
	case map[string]any:
		name, _ := value["Filename"].(string)
		data, _ := value["Data"].(string)
		if content, err := base64.StdEncoding.DecodeString(data); err == nil &&
			slices.Contains(manifestFolders(), path.Dir(name)) {
			b.Sums[name] = append(b.Sums[name], sum(content))
		}
		for _, field := range value {
			b.collect(field)
		}
	}
}
