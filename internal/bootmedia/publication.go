package bootmedia

import (
	"errors"
	"fmt"
	"os"
	"regexp"

	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/liveiso"
)

var plainDigest = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// publication is what all hosts share. Its files stay open, so no request ever names a path on disk.
type publication struct {
	files []*os.File

	iso       *liveiso.ISO
	isoDigest string
	template  *liveiso.Template
	fullISO   bool
	// images is /images/, by name.
	images map[string]download

	agentDigest string
	manifest    download
	blobs       map[string]download
}

func (p *publication) open(iso imagecache.File, agent imagecache.Container, fullISO bool) error {
	if err := p.openISO(iso, fullISO); err != nil {
		return fmt.Errorf("live ISO %s: %w", iso.Path, err)
	}
	if err := p.openAgent(agent); err != nil {
		return fmt.Errorf("agent image %s: %w", agent.Digest, err)
	}
	return nil
}

func (p *publication) openISO(cached imagecache.File, fullISO bool) error {
	file, err := p.openFile(cached)
	if err != nil {
		return err
	}
	if p.iso, err = liveiso.Read(file, cached.Size); err != nil {
		return err
	}
	p.isoDigest, p.fullISO = cached.SHA256, fullISO
	p.template = p.iso.Full()
	if !fullISO {
		if p.template, err = p.iso.Slim(); err != nil {
			return fmt.Errorf("cannot make a slim ISO of it, so pass --full-iso: %w", err)
		}
	}
	p.images = map[string]download{
		"rhcos-live.iso":                newDownload(fixed(p.iso.Image), p.isoDigest),
		"ironic-python-agent.kernel":    p.kernel(),
		"ironic-python-agent.initramfs": newDownload(fixed(p.iso.Initramfs), p.isoDigest, initramfsName),
		"ironic-python-agent.rootfs":    p.rootfs(),
	}
	return nil
}

func (p *publication) kernel() download {
	return newDownload(p.iso.Kernel.Bootable, p.isoDigest, kernelName)
}

func (p *publication) rootfs() download {
	return newDownload(fixed(p.iso.Rootfs), p.isoDigest, rootfsName)
}

func (p *publication) openAgent(agent imagecache.Container) error {
	p.agentDigest, p.blobs = agent.Digest, map[string]download{}
	for digest, cached := range agent.Blobs {
		file, err := p.openFile(cached)
		if err != nil {
			return err
		}
		p.blobs[digest] = newDownload(fixed(liveiso.Whole(file, cached.Size)), digest)
	}
	manifest, found := p.blobs[agent.Digest]
	if !found || !plainDigest.MatchString(agent.Digest) {
		return errors.New("it has no manifest with a SHA-256 digest")
	}
	p.manifest = manifest
	p.manifest.contentType = agent.MediaType
	return nil
}

func (p *publication) openFile(cached imagecache.File) (*os.File, error) {
	file, err := os.Open(cached.Path)
	if err != nil {
		return nil, err
	}
	p.files = append(p.files, file)
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() != cached.Size {
		return nil, fmt.Errorf("%s has %d bytes, but had %d when it was verified", cached.Path, info.Size(), cached.Size)
	}
	return file, nil
}

func (p *publication) close() (err error) {
	for _, file := range p.files {
		err = errors.Join(err, file.Close())
	}
	return err
}
