// Package coreos makes small live ISOs in CoreOS's layout, and loads them as a server would.
// The kernel, the root and the boot loaders are filler: nothing here runs.
package coreos

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/metalstrap/metalstrap/test/lab/depot"
)

// Label is the volume label of every ISO made here.
const Label = "rhcos-lab"

// DefaultArguments are the kernel arguments of an ISO that nobody has changed.
const DefaultArguments = "coreos.liveiso=" + Label + " ignition.firstboot ignition.platform.id=metal"

const (
	ignitionAreaSize = 256 << 10
	argumentAreaSize = len(DefaultArguments) + 1024
)

// Options shape an ISO. The zero value gives one of about 2 MB for x86_64.
type Options struct {
	// Architecture is x86_64 or aarch64, which has no BIOS loader and a gzipped kernel.
	Architecture string
	// The sizes, in bytes, of the filler in each part.
	KernelSize, InitramfsSize, RootfsSize, EFIImageSize int64
	// Version changes the filler, and so the ISO's digest.
	Version string
}

// RealProportions returns the parts of a 1.3 GB RHCOS ISO, each divided by divisor.
func RealProportions(divisor int64) Options {
	return Options{
		KernelSize:    15e6 / divisor,
		InitramfsSize: 100e6 / divisor,
		RootfsSize:    1150e6 / divisor,
		EFIImageSize:  8e6 / divisor,
	}
}

// BuildISO writes a live ISO to path. The same options give the same bytes.
func BuildISO(path string, options Options) error {
	parts, err := options.parts()
	if err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<20)
	return errors.Join(writeVolume(out, parts), out.Flush(), file.Close())
}

// part is one file of the ISO.
type part struct {
	path    string
	size    int64
	content io.Reader
}

func literal(path string, content []byte) part {
	return part{path, int64(len(content)), bytes.NewReader(content)}
}

// parts lists the files in the order of a real ISO, where the root is not the last.
func (o Options) parts() ([]part, error) {
	var parts []part
	menus := []menu{grubMenu()}
	kernel := o.kernel()
	switch cmp.Or(o.Architecture, "x86_64") {
	case "x86_64":
		menus = append(menus, isolinuxMenu())
		parts = append(parts, o.filler(biosLoaderPath, 4*sectorSize), menus[1].part())
	case "aarch64":
		kernel = depot.Gzip(kernel)
	default:
		return nil, fmt.Errorf("no live ISO for architecture %q", o.Architecture)
	}
	rootfs := func() part { return o.filler(rootfsPath, cmp.Or(o.RootfsSize, 1500e3+1)) }
	return append(parts,
		o.filler(efiImagePath, cmp.Or(o.EFIImageSize, 16<<10)),
		literal("images/ignition.img", make([]byte, ignitionAreaSize)),
		literal("images/pxeboot/initrd.img", o.initramfs(rootfs().content)),
		rootfs(),
		literal("images/pxeboot/vmlinuz", kernel),
		menus[0].part(),
		literal("coreos/features.json", []byte(`{"live-initrd-network": true}`)),
		literal("coreos/igninfo.json", []byte(`{"file": "images/ignition.img"}`)),
		literal("coreos/kargs.json", argumentIndex(menus)),
	), nil
}

// menu is a boot loader's config, around its area for kernel arguments.
type menu struct{ path, before, after string }

func grubMenu() menu {
	return menu{
		grubMenuPath,
		"set timeout=5\nmenuentry 'CoreOS (Live)' {\n\tlinux /images/pxeboot/vmlinuz ",
		" COREOS_KARG_EMBED_AREA\n\tinitrd /images/pxeboot/initrd.img /images/ignition.img\n}\n",
	}
}

func isolinuxMenu() menu {
	return menu{
		isolinuxMenuPath,
		"default linux\nlabel linux\n  kernel /images/pxeboot/vmlinuz\n" +
			"  append initrd=/images/pxeboot/initrd.img,/images/ignition.img ",
		" COREOS_KARG_EMBED_AREA\n",
	}
}

func (m menu) part() part {
	padding := strings.Repeat("#", argumentAreaSize-len(DefaultArguments)-1)
	return literal(m.path, []byte(m.before+DefaultArguments+"\n"+padding+m.after))
}

func argumentIndex(menus []menu) []byte {
	var files []map[string]any
	for _, m := range menus {
		files = append(files, map[string]any{"path": m.path, "offset": len(m.before), "pad": "#", "end": "\n"})
	}
	index, _ := json.Marshal(map[string]any{"default": DefaultArguments, "size": argumentAreaSize, "files": files})
	return index
}
