package release

import (
	"context"
	"sync"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/metalstrap/metalstrap/internal/imagecache"
)

const layersAtOnce = 3

// pull fetches the parts of an image that the cache lacks, and reports them as one download.
func (f *Fetcher) pull(ctx context.Context, remote *remoteImage, entry imagecache.Entry) (*localImage, error) {
	text, err := remote.RawManifest()
	if err != nil {
		return nil, err
	}
	image, err := f.storeManifest(ctx, text)
	if err != nil {
		return nil, err
	}
	var mutex sync.Mutex
	received := make([]int64, len(image.parts))
	progress := imagecache.Progress{Name: entry.Name, URL: entry.Source, SHA256: image.sum, TotalBytes: image.size}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(layersAtOnce)
	for i, part := range image.parts {
		d := remote.blob(part)
		d.Log = f.log.With(zap.String("image", entry.Name))
		d.Report = func(bytes, _ int64) {
			mutex.Lock()
			defer mutex.Unlock()
			progress.Bytes += bytes - received[i]
			received[i] = bytes
			f.report(progress)
		}
		group.Go(func() error {
			file, err := f.cache.Fetch(ctx, d)
			if err != nil {
				return err
			}
			d.Report(file.Size, file.Size)
			mutex.Lock()
			defer mutex.Unlock()
			image.Blobs[part.Digest.String()] = file
			return nil
		})
	}
	return image, group.Wait()
}
