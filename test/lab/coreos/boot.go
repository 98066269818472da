package coreos

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Boot is what a kernel starts with.
type Boot struct {
	Arguments []string
	// Files holds the initramfs, with config.ign if one was embedded. Names have no leading slash.
	Files map[string][]byte
}

// BootISO loads an ISO made by BuildISO, or a view of one, as firmware and boot loader would.
func BootISO(iso io.ReaderAt, uefi bool) (*Boot, error) {
	platform, loaderPath, menuPath := byte(platformBIOS), biosLoaderPath, isolinuxMenuPath
	if uefi {
		platform, loaderPath, menuPath = platformUEFI, efiImagePath, grubMenuPath
	}
	if err := findLoader(iso, platform, loaderPath); err != nil {
		return nil, err
	}
	menuText, err := ReadFile(iso, menuPath)
	if err != nil {
		return nil, err
	}
	entry := ParseMenu(string(menuText))
	kernel, err := ReadFile(iso, entry.Kernel)
	if err != nil {
		return nil, err
	}
	// GRUB unpacks a gzipped kernel; iPXE does not.
	if unpacker, err := gzip.NewReader(bytes.NewReader(kernel)); err == nil {
		if kernel, err = io.ReadAll(unpacker); err != nil {
			return nil, err
		}
	}
	var initramfs []byte
	for _, name := range entry.Initrds {
		content, err := ReadFile(iso, name)
		if err != nil {
			return nil, err
		}
		initramfs = append(initramfs, content...)
	}
	return BootNetwork(kernel, initramfs, strings.Join(entry.Arguments, " "))
}

// BootNetwork starts from what iPXE has fetched.
func BootNetwork(kernel, initramfs []byte, arguments string) (*Boot, error) {
	body := kernel[:max(len(kernel)-sha256.Size, 0)]
	if sum := sha256.Sum256(body); !bytes.HasPrefix(body, []byte(kernelMagic)) || !bytes.HasSuffix(kernel, sum[:]) {
		return nil, errors.New("the kernel is damaged, or still compressed")
	}
	files, err := Unpack(initramfs)
	if err != nil {
		return nil, err
	}
	return &Boot{Arguments: strings.Fields(arguments), Files: files}, nil
}

// Argument returns the last value of a kernel argument, and whether it is there at all.
func (b *Boot) Argument(name string) (string, bool) {
	for _, argument := range slices.Backward(b.Arguments) {
		if key, value, _ := strings.Cut(argument, "="); key == name {
			return value, true
		}
	}
	return "", false
}

// CheckRootfs reads a root image, and fails unless it is the one that the initramfs was built for.
func (b *Boot) CheckRootfs(rootfs io.Reader) error {
	hash := sha256.New()
	if _, err := io.Copy(hash, rootfs); err != nil {
		return fmt.Errorf("read the root image: %w", err)
	}
	if fmt.Sprintf("%x", hash.Sum(nil)) != string(b.Files[rootHashPath]) {
		return errors.New("the root image doesn't match the initramfs")
	}
	return nil
}

// Entry is what a boot menu starts.
type Entry struct {
	Kernel    string
	Initrds   []string
	Arguments []string
}

// ParseMenu reads a GRUB or ISOLINUX config that has one entry.
func ParseMenu(text string) Entry {
	var entry Entry
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if len(words) < 2 {
			continue
		}
		switch words[0] {
		case "linux", "kernel":
			entry.Kernel, entry.Arguments = words[1], words[2:]
		case "initrd":
			entry.Initrds = words[1:]
		case "append":
			entry.Initrds = strings.Split(strings.TrimPrefix(words[1], "initrd="), ",")
			entry.Arguments = words[2:]
		}
	}
	return entry
}
