package coreos

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"

	"github.com/metalstrap/metalstrap/test/lab/depot"
)

const (
	biosLoaderPath   = "isolinux/isolinux.bin"
	isolinuxMenuPath = "isolinux/isolinux.cfg"
	efiImagePath     = "images/efiboot.img"
	grubMenuPath     = "EFI/redhat/grub.cfg"
	rootfsPath       = "images/pxeboot/rootfs.img"

	// rootHashPath is where the initramfs keeps the digest of the one root that it accepts.
	rootHashPath = "etc/coreos-live-want-rootfs"
	kernelMagic  = "MZ lab kernel\n"
)

// filler is a file of random bytes that begins with its own path, so that a reader knows it.
func (o Options) filler(path string, size int64) part {
	random := rand.NewChaCha8(sha256.Sum256([]byte(o.Architecture + o.Version + path)))
	return part{path, size, io.LimitReader(io.MultiReader(bytes.NewReader([]byte(path)), random), size)}
}

func (o Options) fillerBytes(name string, size int64) []byte {
	content := make([]byte, size)
	_, _ = io.ReadFull(o.filler(name, size).content, content)
	return content
}

// kernel ends with its own digest, so that a reader notices any damage.
func (o Options) kernel() []byte {
	body := o.fillerBytes(kernelMagic, cmp.Or(o.KernelSize, 20e3+3))
	sum := sha256.Sum256(body)
	return append(body, sum[:]...)
}

func (o Options) initramfs(rootfs io.Reader) []byte {
	hash := sha256.New()
	_, _ = io.Copy(hash, rootfs)
	var archive bytes.Buffer
	writeMember(&archive, "etc", directoryMode, nil)
	writeMember(&archive, rootHashPath, fileMode, fmt.Appendf(nil, "%x", hash.Sum(nil)))
	writeMember(&archive, "init", fileMode, o.fillerBytes("init", cmp.Or(o.InitramfsSize, 100e3)))
	writeMember(&archive, trailerName, 0, nil)
	return depot.Gzip(archive.Bytes())
}
