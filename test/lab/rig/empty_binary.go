package rig

import (
	"debug/elf"
	"encoding/binary"
	"path/filepath"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/must"
)

// EmptyBinary writes a static x86_64 program with no code, and returns its path.
// It is for --binary where nothing runs it, as the real one is slow to pack.
func EmptyBinary(t testing.TB) string {
	t.Helper()
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_X86_64), Version: 1, Ehsize: 64}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	content, err := binary.Append(nil, binary.LittleEndian, header)
	must.Succeed(t, err)
	path := filepath.Join(t.TempDir(), "binary")
	must.Write(t, path, string(content))
	return path
}
