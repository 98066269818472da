package ignition

import (
	"crypto/sha256"
	"crypto/sha512"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
)

// Binary is the metalstrap that runs in the VM.
type Binary struct {
	Path   string
	SHA256 string
	// URL, if set, is where Ignition finds the same bytes as at Path.
	URL string
	// sha512 is the only hash that every spec of Ignition knows.
	sha512 string
}

// ReadBinary checks that the file, or with an empty path this program, can run in a VM of the architecture.
func ReadBinary(path, architecture string) (binary Binary, err error) {
	if path == "" {
		if path, err = os.Executable(); err != nil {
			return Binary{}, err
		}
	}
	file, err := os.Open(path)
	if err != nil {
		return Binary{}, err
	}
	defer file.Close()
	if err := checkProgram(file, architecture); err != nil {
		return Binary{}, fmt.Errorf("%s %w; pass --binary with a static metalstrap for %s, as 'make dist' builds",
			path, err, architecture)
	}
	short, long := sha256.New(), sha512.New()
	_, err = io.Copy(io.MultiWriter(short, long), file)
	return Binary{
		Path:   path,
		SHA256: fmt.Sprintf("%x", short.Sum(nil)),
		sha512: fmt.Sprintf("sha512-%x", long.Sum(nil)),
	}, err
}

func checkProgram(file io.ReaderAt, architecture string) error {
	program, err := elf.NewFile(file)
	switch {
	case err != nil:
		return errors.New("is not a Linux program")
	case program.Machine != map[string]elf.Machine{"x86_64": elf.EM_X86_64, "aarch64": elf.EM_AARCH64}[architecture]:
		return fmt.Errorf("is for another architecture (%s)", program.Machine)
	case slices.ContainsFunc(program.Progs, func(part *elf.Prog) bool { return part.Type == elf.PT_INTERP }):
		return errors.New("needs this machine's C library, as it was built without CGO_ENABLED=0")
	}
	return nil
}

func (d document) addBinary(binary Binary) error {
	contents := map[string]any{"verification": map[string]any{"hash": binary.sha512}}
	if binary.URL != "" {
		address, err := url.Parse(binary.URL)
		if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
			return errors.New("--binary-url must start with http:// or https://, and name a host")
		}
		if address.User != nil {
			return errors.New("--binary-url can't hold a password: Ignition prints the URL on the console")
		}
		contents["source"] = binary.URL
	} else {
		program, err := os.ReadFile(binary.Path)
		if err != nil {
			return err
		}
		contents["source"], contents["compression"] = dataURL(gzipped(program)), "gzip"
	}
	d.addFile(BinaryPath, executable, contents)
	return nil
}
