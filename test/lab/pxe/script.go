package pxe

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/test/lab/coreos"
)

const maxChainDepth = 5

// interpreter runs the few iPXE commands that a boot needs, and fails on any other.
type interpreter struct {
	mac   string
	fetch func(ctx context.Context, address string) ([]byte, error)
	uefi  bool

	depth             int
	kernel, initramfs []byte
	arguments         []string
	booted            *coreos.Boot
}

func (i *interpreter) chain(ctx context.Context, script *url.URL) error {
	i.depth++
	if i.depth > maxChainDepth {
		return errors.New("the scripts chain to each other without end")
	}
	text, err := i.fetch(ctx, script.String())
	if err != nil {
		return err
	}
	body, isScript := strings.CutPrefix(string(text), "#!ipxe\n")
	if !isScript {
		return fmt.Errorf("%s is not an iPXE script", script)
	}
	body = strings.ReplaceAll(body, "${netX/mac:hexhyp}", strings.ReplaceAll(i.mac, ":", "-"))
	for line := range strings.Lines(body) {
		if err := i.runLine(ctx, script, line); err != nil || i.booted != nil {
			return err
		}
	}
	return fmt.Errorf("%s ended without a boot", script)
}

func (i *interpreter) runLine(ctx context.Context, script *url.URL, line string) error {
	if strings.Contains(line, "${") {
		return fmt.Errorf("an unknown setting in %q", line)
	}
	var failures error
	for command := range strings.SplitSeq(line, "||") {
		err := i.run(ctx, script, strings.Fields(command))
		if err == nil {
			return nil
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

func (i *interpreter) run(ctx context.Context, script *url.URL, words []string) (err error) {
	switch {
	case len(words) == 0 || words[0] == "echo" || strings.HasPrefix(words[0], "#"):
		return nil
	case words[0] == "exit":
		return fmt.Errorf("%s exits", script)
	case words[0] == "boot":
		i.booted, err = coreos.BootNetwork(i.kernel, i.initramfs, strings.Join(i.arguments, " "))
		return err
	case len(words) > 1 && slices.Contains([]string{"chain", "kernel", "initrd"}, words[0]):
		target, err := script.Parse(words[1])
		if err != nil {
			return err
		}
		return i.load(ctx, words[0], target, words[2:])
	}
	return fmt.Errorf("an unknown command: %q", words)
}

func (i *interpreter) load(ctx context.Context, command string, target *url.URL, arguments []string) error {
	if command == "chain" {
		return i.chain(ctx, target)
	}
	content, err := i.fetch(ctx, target.String())
	if command == "kernel" {
		i.kernel, i.arguments = content, arguments
	} else if !i.uefi || slices.Contains(i.arguments, "initrd="+path.Base(target.Path)) {
		// Under UEFI, older iPXE hands over only the files that the kernel's arguments name.
		i.initramfs = append(i.initramfs, content...)
	}
	return err
}
