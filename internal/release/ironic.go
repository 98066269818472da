package release

import (
	"context"
	"errors"

	"github.com/metalstrap/metalstrap/internal/imagecache"
)

// IronicImage returns the reference of the release's Ironic image.
func (f *Fetcher) IronicImage(ctx context.Context) (string, error) {
	reference, err := f.releaseImage(ctx, ironicTag)
	if errors.Is(err, ErrNoSource) {
		// The usual advice names --stream and --agent-image, which don't lead to this image.
		return "", imagecache.Permanent(errors.New("no release is named: there is no bootstrap.ign, so pass " +
			"--release-image REF ('openshift-install version' prints it)"))
	}
	return reference, err
}

// FetchIronicImage returns the release's Ironic image, from the cache.
func (f *Fetcher) FetchIronicImage(ctx context.Context) (imagecache.Container, error) {
	reference, err := f.IronicImage(ctx)
	if err != nil {
		return imagecache.Container{}, err
	}
	return f.containerImage(ctx, IronicImageName, reference)
}

// IronicReachable reports whether Ironic's image is cached or can be had. It doesn't download it.
func (f *Fetcher) IronicReachable(ctx context.Context) error {
	reference, err := f.IronicImage(ctx)
	if err != nil {
		return err
	}
	return f.containerReachable(ctx, IronicImageName, reference)
}
