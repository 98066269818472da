package release

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/imagecache"
)

// shippedISO describes the live ISO inside a release's machine-os-images, if it has that image.
func (f *Fetcher) shippedISO(found *catalog) (imagecache.Download, bool) {
	reference := found.Images[machineOSTag]
	member := "/coreos/" + found.isoPrefix() + "-" + f.sources.architecture() + ".iso"
	entry := f.imageEntry(LiveISOName, reference)
	if found.isoPrefix() != "coreos" {
		// One image holds the ISOs of all streams.
		entry.ID = imagecache.ID(entry.ID, member)
	}
	return imagecache.Download{Want: imagecache.Want{Member: member}, Entry: entry}, reference != ""
}

// extractISO keeps only the ISO of the layer that holds it. The layer's digest vouches for it,
// so it is used even where the release's stream names another build.
func (f *Fetcher) extractISO(
	ctx context.Context, shipped imagecache.Download, inStream *artifact,
) (file imagecache.File, err error) {
	err = f.registries.withImage(ctx, shipped.Entry.Source, func(image *remoteImage) error {
		manifest, err := image.Manifest()
		if err != nil {
			return err
		}
		for _, layer := range slices.Backward(manifest.Layers) {
			d := image.blob(layer)
			d.Member, d.Entry = shipped.Member, shipped.Entry
			file, err = f.fetch(ctx, d)
			if !errors.Is(err, imagecache.ErrNoMember) {
				return err
			}
		}
		return imagecache.Permanent(fmt.Errorf("it has no %s", shipped.Member))
	})
	if err != nil {
		return file, fmt.Errorf("%s: %w", machineOSTag, err)
	}
	if inStream != nil && inStream.SHA256 != file.SHA256 {
		f.log.Warn("the release ships another live ISO than its stream names", zap.String("shipped", file.SHA256),
			zap.String("stream", inStream.SHA256))
	}
	return file, nil
}
