package liveiso

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// plainArgument has no character that means anything to GRUB, ISOLINUX or the kernel's own parser.
var plainArgument = regexp.MustCompile(`^[\w.,:=/\[\]-]+$`)

// ErrArchiveTooLarge is wrapped by the error for an archive that overflows the embed area.
var ErrArchiveTooLarge = errors.New("the embedded Ignition doesn't fit")

// Template is a bootable ISO that waits for an archive and kernel arguments. With both the full and the slim
// template, the live system runs from memory, so the CD can be ejected.
type Template struct {
	iso *ISO
	// image still has the ISO's own offsets, because the cut is made only after the embed areas are filled.
	image     View
	cut       cut
	arguments []string
}

// Full is the whole ISO, with an argument that copies its root into memory. CoreOS before mid-2023 ignores it.
func (i *ISO) Full() *Template {
	arguments := slices.Concat(i.areas.defaults, []string{"coreos.liveiso.fromram"})
	return &Template{iso: i, image: i.Image, arguments: arguments}
}

// Slim is the ISO without its root, which the caller must name in coreos.live.rootfs_url.
func (i *ISO) Slim() (*Template, error) {
	image, removed, err := i.volume.without(i.rootfs)
	if err != nil {
		return nil, err
	}
	namesTheCD := func(argument string) bool { return strings.HasPrefix(argument, "coreos.liveiso=") }
	arguments := slices.DeleteFunc(slices.Clone(i.areas.defaults), namesTheCD)
	return &Template{iso: i, image: image, cut: removed, arguments: arguments}, nil
}

// KernelMiddle is the offset of a byte that is read once in each boot. Reading ahead from a
// neighbouring file doesn't reach it.
func (t *Template) KernelMiddle() int64 {
	return t.cut.move(t.iso.kernel.offset + t.iso.kernel.size/2)
}

// Fill embeds the archive, and adds the arguments in every boot menu.
func (t *Template) Fill(archive []byte, arguments []string) (View, error) {
	for _, argument := range arguments {
		if !plainArgument.MatchString(argument) {
			return nil, fmt.Errorf("kernel argument %q has a character that a boot loader would act on", argument)
		}
	}
	areas := t.iso.areas
	spare := areas.archive.size - int64(len(archive))
	if spare < 0 {
		return nil, fmt.Errorf("%w: it takes %d bytes, and the ISO has room for %d",
			ErrArchiveTooLarge, len(archive), areas.archive.size)
	}
	image := t.image.replace(areas.archive, slices.Concat(Bytes(archive), zeros(spare)))
	for _, area := range areas.arguments {
		line := strings.Join(slices.Concat(t.arguments, arguments), " ") + area.end
		if int64(len(line)) > area.size {
			return nil, fmt.Errorf("the kernel arguments take %d bytes, and the ISO has room for %d", len(line), area.size)
		}
		padding := strings.Repeat(area.pad, int(area.size)-len(line))
		image = image.replace(area.span, Bytes([]byte(line+padding)))
	}
	return image.replace(t.cut.span, nil), nil
}
