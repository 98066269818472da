package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/metalstrap/metalstrap/internal/secret"
)

// Once the updates take this much more room than the state, the file is written anew.
// That keeps it small, at a cost for each update that doesn't grow with the number of hosts.
const (
	growthFactor = 4
	growthSlack  = 1 << 20
)

// file writes a folder's journal so that it outlasts a loss of power. A failure leaves the old content whole.
type file struct {
	folder Folder
	// layout is nil when the file's content is not known, as after a failed write.
	layout *layout
	// limit is the size at which the file is written anew.
	limit int64
}

// replace writes the whole file.
func (f *file) replace(state State) error {
	f.layout = nil
	text, written, err := state.encode()
	if err == nil {
		err = secret.WriteFile(f.folder.Path(FileName), text)
	}
	if err == nil {
		err = f.folder.sync()
	}
	if err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	f.layout, f.limit = written, growthFactor*written.end+growthSlack
	return nil
}

// append adds entries to the file, and reports whether it could. If not, the file must be replaced.
func (f *file) append(entries []Entry) bool {
	if f.layout == nil || f.layout.end > f.limit {
		return false
	}
	if err := f.layout.appendTo(f.folder.Path(FileName), entries); err != nil {
		f.layout = nil
	}
	return f.layout != nil
}

// appendTo makes the updates durable before the header that counts them. The header lies within one
// sector, which a disk writes whole.
func (l *layout) appendTo(path string, entries []Entry) error {
	out, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer out.Close()
	header, end := l.header(), l.end
	if !holds(out, header, 0) || !holds(out, []byte(trailer), end) {
		return errors.New("the file was changed by something else")
	}
	text, err := l.add(entries)
	if err != nil {
		return err
	}
	if err := writeAndSync(out, text, end); err != nil {
		return err
	}
	return writeAndSync(out, l.header(), 0)
}

func holds(file *os.File, want []byte, offset int64) bool {
	found := make([]byte, len(want))
	_, err := file.ReadAt(found, offset)
	return err == nil && bytes.Equal(found, want)
}

func writeAndSync(file *os.File, text []byte, offset int64) error {
	if _, err := file.WriteAt(text, offset); err != nil {
		return err
	}
	return file.Sync()
}

// backUp copies the journal, whole or damaged, to a name that is not taken.
func (f Folder) backUp() error {
	text, err := os.ReadFile(f.Path(FileName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	name := backupFile
	for number := 2; f.Has(name); number++ {
		name = fmt.Sprintf("%s.%d", backupFile, number)
	}
	// The folder's lock keeps others from taking the name.
	if err := secret.WriteFile(f.Path(name), text); err != nil {
		return fmt.Errorf("back up the journal: %w", err)
	}
	return f.sync()
}

// Import replaces the folder's journal with one that was fetched from a bootstrap VM.
func (f Folder) Import(state State) error { return (&file{folder: f}).replace(state) }

// HeldByVM reports whether the folder's VM may know more of the hosts than the folder's journal does.
func (f Folder) HeldByVM() bool {
	state, err := f.Read()
	return err != nil || state.HeldBy != ""
}

// MarkHeldBy records that a VM holds the journal. A damaged journal needs no mark to be refused.
func (f Folder) MarkHeldBy(vm string) error {
	state, err := f.Read()
	damaged := err != nil && !errors.Is(err, fs.ErrNotExist)
	if damaged || state.HeldBy != "" {
		return nil
	}
	state.HeldBy = vm
	return f.Import(state)
}
