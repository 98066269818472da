package journal

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/textfile"
)

// The journal is one JSON file, so that a user can read it and copy it at any time:
//
//	{"format": 2, "count":        1, "sha256": "...",
//	 "state": {...},
//	 "updates": [
//	{...}
//	]}
//
// Each update is a host's entry, and replaces the one in the state. The first line has a fixed length, and says
// how many updates count and what the checksum of the state and those updates is. So a file that has lost its end
// is noticed, while an update that was cut short by a crash is ignored. Format 1 had no updates.
const (
	formatVersion = 2
	// largestFile is far above the journal of the largest config.
	largestFile = 1 << 30
	trailer     = "\n]}\n"
)

// layout is what must be known of a journal file to add updates to it.
type layout struct {
	count int
	// end is the offset of the trailer.
	end int64
	// sum covers the JSON without its white space, so that a copy with other line endings is still whole.
	sum hash.Hash
}

func (l *layout) header() []byte {
	return fmt.Appendf(nil, "{\"format\": %d, \"count\": %8d, \"sha256\": \"%x\",\n",
		formatVersion, l.count, l.sum.Sum(nil))
}

// add returns the text that replaces the trailer to add the entries.
func (l *layout) add(entries []Entry) ([]byte, error) {
	var text []byte
	for _, entry := range entries {
		update, err := json.Marshal(entry)
		if err != nil {
			return nil, err
		}
		if l.count > 0 {
			text = append(text, ',')
		}
		text = append(append(text, '\n'), update...)
		l.sum.Write(update)
		l.count++
	}
	l.end += int64(len(text))
	return append(text, trailer...), nil
}

// Encode returns the state as a journal file.
func (s State) Encode() ([]byte, error) {
	text, _, err := s.encode()
	return text, err
}

func (s State) encode() ([]byte, *layout, error) {
	state, err := json.MarshalIndent(s.clone(), " ", " ")
	if err != nil {
		return nil, nil, err
	}
	l := &layout{sum: sha256.New()}
	addToSum(l.sum, state)
	text := fmt.Appendf(l.header(), " \"state\": %s,\n \"updates\": [", state)
	l.end = int64(len(text))
	return append(text, trailer...), l, nil
}

func addToSum(sum hash.Hash, value []byte) {
	var compact bytes.Buffer
	_ = json.Compact(&compact, value)
	sum.Write(compact.Bytes())
}

// Read returns the state in the folder's journal. It needs no lock.
func (f Folder) Read() (State, error) {
	text, err := textfile.Read(f.Path(FileName), largestFile)
	if err != nil {
		return State{}, fmt.Errorf("read the journal: %w", err)
	}
	state, err := Decode(text)
	if err != nil {
		return State{}, fmt.Errorf("the journal %s %w", f.Path(FileName), err)
	}
	return state, nil
}

// Decode reads a journal of any format so far. Its error is a phrase about the journal, as "is damaged: ...".
func Decode(text []byte) (State, error) {
	var stored envelope
	var state State
	err := stored.read(text)
	if stored.format > formatVersion {
		return State{}, fmt.Errorf("has format %d, and this metalstrap reads up to %d: use the newer one that wrote it",
			stored.format, formatVersion)
	}
	if err == nil {
		state, err = stored.open()
	}
	if err != nil {
		return State{}, fmt.Errorf("is damaged (%w). It alone knows which hosts are installed: restore it from a copy, "+
			"or pass --reinstall to install every control-plane host again", err)
	}
	return state, nil
}

// envelope is the parts of a journal file.
type envelope struct {
	format, count int
	sha256        string
	state         json.RawMessage
	updates       []json.RawMessage
}

// read stops after the last update that counts, as a crash may have left half of another.
func (e *envelope) read(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if _, err := decoder.Token(); err != nil {
		return err
	}
	fields := map[json.Token]any{"format": &e.format, "count": &e.count, "sha256": &e.sha256, "state": &e.state}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return err
		}
		if key == "updates" {
			return e.readUpdates(decoder)
		}
		field, known := fields[key]
		if !known {
			field = new(json.RawMessage)
		}
		if err := decoder.Decode(field); err != nil {
			return err
		}
	}
	return nil
}

func (e *envelope) readUpdates(decoder *json.Decoder) error {
	if _, err := decoder.Token(); err != nil {
		return err
	}
	for range e.count {
		var update json.RawMessage
		if err := decoder.Decode(&update); err != nil {
			return err
		}
		e.updates = append(e.updates, update)
	}
	return nil
}

func (e *envelope) open() (state State, err error) {
	sum := sha256.New()
	addToSum(sum, e.state)
	for _, update := range e.updates {
		addToSum(sum, update)
	}
	if e.format < 1 || e.sha256 != fmt.Sprintf("%x", sum.Sum(nil)) {
		return State{}, errors.New("its checksum is wrong")
	}
	if err := json.Unmarshal(e.state, &state); err != nil {
		return State{}, err
	}
	state = state.clone()
	for _, update := range e.updates {
		var entry Entry
		if err := json.Unmarshal(update, &entry); err != nil {
			return State{}, err
		}
		state.Hosts[entry.ID] = entry
	}
	if e.format == 1 {
		state.migrateFormat1()
	}
	return state, nil
}

// migrateFormat1 gives each host its key, the boot MAC, as its ID.
func (s *State) migrateFormat1() {
	for bootMAC, entry := range s.Hosts {
		entry.ID = bootMAC
		// Format 1 didn't record the state in which a server was found, so one that it has booted is put back to off.
		wasAsked := entry.Phase == host.PhaseInspecting || entry.Timeline.Has(host.PoweredOn)
		if entry.Begun() || entry.Inventory != nil || entry.Failures > 0 || wasAsked {
			entry.Original = &host.Original{BMC: entry.BMC}
		}
		s.Hosts[bootMAC] = entry
	}
	// Format 1 didn't record this, so the careful answer is taken.
	s.HadBootstrap = true
}
