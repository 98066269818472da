package journal

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// PointerFile lies in an install directory, and names the state folder that was last used with it. Its name has no
// leading dot, so that 'cp -r DIR/*' takes it along although it leaves the state folder behind.
const PointerFile = "metalstrap-state.json"

// pointer is the content of PointerFile. It holds no secret.
type pointer struct {
	Folder    Folder  `json:"stateDir"`
	Cluster   Cluster `json:"cluster"`
	InstallID string  `json:"installID"`
}

// Latest returns the folder's journal, and reports whether that is the latest word on an install directory's hosts:
// no process has the folder, no VM holds the journal, and no install in another folder has replaced it.
func (f Folder) Latest(installDir string) (State, bool) {
	state, err := f.Read()
	if err != nil || state.HeldBy != "" || f.inUse() {
		return state, false
	}
	last := readPointer(installDir).Folder
	if last == "" || last.is(f) {
		return state, true
	}
	later, _ := last.Read()
	return state, !later.Replaced.HasInstall(state.InstallID)
}

func readPointer(installDir string) (p pointer) {
	text, err := os.ReadFile(filepath.Join(installDir, PointerFile))
	if err != nil || json.Unmarshal(text, &p) != nil {
		return pointer{}
	}
	return p
}

// leavePointer may fail: the service can't write to its install directory, and its folder is always looked at.
func (j *Journal) leavePointer() {
	folder, err := filepath.Abs(string(j.Folder()))
	if j.options.Directory == nil || err != nil {
		return
	}
	text, err := json.MarshalIndent(pointer{Folder(folder), j.cluster(), j.State().InstallID}, "", " ")
	if err == nil {
		_ = renameio.WriteFile(filepath.Join(j.options.Directory.Path, PointerFile), append(text, '\n'), 0o644)
	}
}
