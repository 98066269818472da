package journal

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/secret"
)

const formatVersion = 1

// State is the journal's content. It holds no secret.
type State struct {
	Cluster Cluster `json:"cluster"`
	// InstallID marks this install's nodes in Ironic.
	InstallID string `json:"installID"`
	// Hosts is keyed by boot MAC.
	Hosts map[string]Entry `json:"hosts"`
	// WorkerSystems holds the workers' BMC addresses, by the ID of the system that each controls.
	WorkerSystems map[string]string `json:"workerSystems,omitempty"`
	// SiteIronic is the URL of the running Ironic that has our nodes, if we don't start our own.
	SiteIronic string `json:"siteIronic,omitempty"`
	// LetGo is recorded before the cluster is contacted. From then on no host is ours to install.
	LetGo     bool `json:"letGo,omitempty"`
	HandedOff bool `json:"handedOff,omitempty"`
	// HeldBy names the bootstrap VM that went on from this journal, and so may have installed more than it says.
	HeldBy string `json:"heldBy,omitempty"`
}

// CheckCurrent fails for a journal that must not be gone on from. Its error is a phrase, as Decode's.
func (s State) CheckCurrent() error {
	if s.HeldBy == "" {
		return nil
	}
	return fmt.Errorf("is out of date: the bootstrap VM %s went on from it, and the VM's own was never saved, so any host may be installed. "+
		"Put a copy of the VM's in its place, or pass --reinstall to install EVERY control-plane host again", s.HeldBy)
}

// Cluster tells one cluster's state from another's.
type Cluster struct {
	Name       string `json:"name"`
	BaseDomain string `json:"baseDomain"`
	InfraID    string `json:"infraID"`
}

func (c Cluster) String() string { return fmt.Sprintf("%s.%s (%s)", c.Name, c.BaseDomain, c.InfraID) }

// Entry is one host's record and history.
type Entry struct {
	host.Record
	Phase    host.Phase    `json:"phase,omitempty"`
	Since    time.Time     `json:"since,omitzero"`
	Timeline host.Timeline `json:"timeline,omitempty"`
}

type envelope struct {
	Format int `json:"format"`
	// SHA256 is of State without white space, so that damage which leaves valid JSON is noticed.
	SHA256 string          `json:"sha256"`
	State  json.RawMessage `json:"state"`
}

// Read returns the state in a journal file.
func Read(path string) (State, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return State{}, err
	}
	state, err := Decode(text)
	if err != nil {
		return State{}, fmt.Errorf("the journal %s %w", path, err)
	}
	return state, nil
}

// Decode reads a journal. Its error is a phrase about the journal, as "is damaged: ...".
func Decode(text []byte) (State, error) {
	var stored envelope
	var state State
	err := json.Unmarshal(text, &stored)
	switch {
	case err != nil:
	case stored.Format > formatVersion:
		return State{}, fmt.Errorf("has format %d, and this metalstrap reads up to %d: use the newer one that wrote it", stored.Format, formatVersion)
	case stored.Format < 1 || stored.SHA256 != checksum(stored.State):
		err = errors.New("its checksum is wrong")
	default:
		err = json.Unmarshal(stored.State, &state)
	}
	if err != nil {
		return State{}, fmt.Errorf("is damaged (%w). It alone knows which hosts are installed: restore it from a copy, "+
			"or pass --reinstall to install every control-plane host again", err)
	}
	return state, nil
}

// Encode returns the state as a journal file.
func (s State) Encode() ([]byte, error) {
	state, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(envelope{Format: formatVersion, SHA256: checksum(state), State: state}, "", " ")
	return append(text, '\n'), err
}

// Write stores the state so that it outlasts a loss of power. A failure leaves the old file whole.
func (s State) Write(path string) error {
	text, err := s.Encode()
	if err != nil {
		return err
	}
	if err := secret.WriteFile(path, text); err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

func checksum(state []byte) string {
	var compact bytes.Buffer
	_ = json.Compact(&compact, state)
	return fmt.Sprintf("%x", sha256.Sum256(compact.Bytes()))
}
