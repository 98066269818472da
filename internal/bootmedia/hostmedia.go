package bootmedia

import (
	"errors"
	"fmt"
	"strings"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/liveiso"
)

// hostMedia is one host's images. It holds that host's archive, and shares all other bytes.
type hostMedia struct {
	attempt host.Attempt
	// images is /hosts/TOKEN/, by name.
	images map[string]download
	// script is empty for a host that doesn't boot by PXE.
	script string
}

func (p *publication) mediaFor(h host.Host, attempt host.Attempt, site Site, token string) (*hostMedia, error) {
	paths := pathsOf(token)
	setup, err := newAgentSetup(h, site, token, p.agentDigest)
	if err != nil {
		return nil, err
	}
	byPXE := h.BMC.Address.BootPath == bmc.PXE
	if setup.settings.HasKeyfiles && !p.iso.EmbedsNetwork && (byPXE || !p.fullISO) {
		return nil, errors.New("this live ISO is too old to apply a networkConfig before it fetches its root: " +
			"use a newer one")
	}
	archive, err := setup.archive()
	if err != nil {
		return nil, err
	}
	iso, err := p.isoWith(archive, site, paths)
	if err != nil {
		return nil, err
	}
	// A virtual CD is read in ranges, but with HTTP boot the firmware does fetch the whole ISO for each boot.
	iso.copiedWhole = h.BMC.Address.BootPath != bmc.UEFIHTTP
	initramfs := newDownload(fixed(p.iso.InitramfsWith(archive)), p.isoDigest, initramfsName, string(archive))
	media := &hostMedia{attempt: attempt, images: map[string]download{
		isoName:       iso.shows(host.ImageRead).bootsAt(p.template.KernelMiddle()),
		kernelName:    p.kernel().shows(host.ImageRead).bootsAt(p.iso.Kernel.Bootable().Size() / 2),
		initramfsName: initramfs.shows(host.ImageRead),
		rootfsName:    p.rootfs().shows(host.RootFetched),
	}}
	if byPXE {
		media.script = bootScript(site, paths)
	}
	return media, nil
}

func (p *publication) isoWith(archive []byte, site Site, paths Media) (download, error) {
	arguments := site.kernelArguments()
	if !p.fullISO {
		arguments = append(arguments, networkRootArguments(site, paths)...)
	}
	view, err := p.template.Fill(archive, arguments)
	if errors.Is(err, liveiso.ErrArchiveTooLarge) {
		err = fmt.Errorf("%w; shorten additionalTrustBundle, sshKey or networkConfig", err)
	}
	return newDownload(fixed(view), p.isoDigest, isoName, strings.Join(arguments, " "), string(archive)), err
}
