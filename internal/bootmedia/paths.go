package bootmedia

import (
	"slices"
	"strconv"

	"github.com/metalstrap/metalstrap/internal/host"
)

// The names under /hosts/TOKEN/. Some BMCs refuse a URL that has a query or doesn't end in .iso.
const (
	isoName       = "agent.iso"
	kernelName    = "vmlinuz"
	initramfsName = "initrd.img"
	rootfsName    = "rootfs.img"
	rootOnCDName  = "root-on-cd"

	repositoryName = "ironic-agent"
)

// Media holds the URL paths of one host's images.
type Media struct {
	ISO, Kernel, Initramfs, Rootfs string
}

// Paths returns where the images of an attempt are, or will be. They depend on that and the key alone.
func (s *Server) Paths(attempt host.Attempt) Media { return pathsOf(s.token(attempt)) }

func pathsOf(token string) Media {
	folder := hostFolder(token)
	return Media{
		ISO: folder + isoName, Kernel: folder + kernelName, Initramfs: folder + initramfsName, Rootfs: folder + rootfsName,
	}
}

func hostFolder(token string) string { return "/hosts/" + token + "/" }

// token is in hex because it is also part of an image's name, which must be in lower case.
func (s *Server) token(attempt host.Attempt) string {
	return s.options.Key.Derive("boot media", string(attempt.Host), strconv.Itoa(attempt.Number))
}

// KernelArguments returns the whole command line of a PXE boot.
func KernelArguments(site Site, media Media) []string {
	ignition := []string{"ignition.firstboot", "ignition.platform.id=metal"}
	return slices.Concat(ignition, site.kernelArguments(), networkRootArguments(site, media))
}

// networkRootArguments have no ip=: the default is DHCP of both families on every NIC, and unlike
// any other setting it isn't carried on into the live system.
func networkRootArguments(site Site, media Media) []string {
	rootURL := site.MediaURL + media.Rootfs
	return []string{"coreos.live.rootfs_url=" + rootURL, "rd.neednet=1", "rd.net.timeout.carrier=30"}
}
