package release

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/metalstrap/metalstrap/internal/imagecache"
)

// AgentImage returns the container image of the Ironic agent.
func (f *Fetcher) AgentImage(ctx context.Context) (imagecache.Container, error) {
	reference, err := f.agentReference(ctx)
	if err != nil {
		return imagecache.Container{}, err
	}
	image, err := f.containerImage(ctx, AgentImageName, reference)
	if err != nil {
		return imagecache.Container{}, fmt.Errorf("the agent image: %w", err)
	}
	return image, nil
}

// containerImage returns an image from the cache, into which it first downloads what is missing.
func (f *Fetcher) containerImage(ctx context.Context, name, reference string) (imagecache.Container, error) {
	entry := f.imageEntry(name, reference)
	image, err := f.cachedImage(ctx, entry)
	if imagecache.IsMiss(err) {
		err = imagecache.AfterMiss(err, f.registries.withImage(ctx, reference, func(remote *remoteImage) (err error) {
			image, err = f.pull(ctx, remote, entry)
			return err
		}))
	}
	if err == nil {
		err = f.adopt(ctx, image, entry)
	}
	if err != nil {
		return imagecache.Container{}, err
	}
	return image.Container, nil
}

func (f *Fetcher) agentReference(ctx context.Context) (string, error) {
	if f.sources.AgentImage != "" {
		return f.sources.AgentImage, nil
	}
	return f.releaseImage(ctx, agentTag)
}

// localImage is a container image whose manifest is in the cache.
type localImage struct {
	imagecache.Container
	sum string
	// parts are the config, then the layers.
	parts []v1.Descriptor
	size  int64
}

func (f *Fetcher) storeManifest(ctx context.Context, text []byte) (*localImage, error) {
	manifest, err := v1.ParseManifest(bytes.NewReader(text))
	if err != nil || len(manifest.Layers) == 0 {
		return nil, imagecache.Permanent(fmt.Errorf("its manifest is %w, or not that of a container image",
			imagecache.ErrDamaged))
	}
	file, err := f.cache.WriteBlob(ctx, text)
	digest := "sha256:" + file.SHA256
	image := &localImage{sum: file.SHA256, parts: append([]v1.Descriptor{manifest.Config}, manifest.Layers...)}
	image.Container = imagecache.Container{
		Digest:    digest,
		MediaType: string(cmp.Or(manifest.MediaType, types.OCIManifestSchema1)),
		Blobs:     map[string]imagecache.File{digest: file},
	}
	for _, part := range image.parts {
		image.size += part.Size
	}
	return image, err
}

// cachedImage fails with a miss unless the cache has every part.
func (f *Fetcher) cachedImage(ctx context.Context, entry imagecache.Entry) (*localImage, error) {
	reference, err := parseReference(entry.Source)
	if err != nil {
		return nil, err
	}
	sum := pinnedSum(reference)
	if remembered, found := f.cache.Recall(entry.ID); found && sum != "" {
		sum = remembered.SHA256
	} else if found && !f.sources.Refresh {
		sum = remembered.SHA256
		f.logRemembered(remembered)
	}
	text, err := f.cache.ReadBlob(ctx, sum)
	if err != nil {
		return nil, err
	}
	image, err := f.storeManifest(ctx, text)
	if err != nil {
		return nil, err
	}
	for _, part := range image.parts {
		if image.Blobs[part.Digest.String()], err = f.cache.Blob(ctx, part.Digest.Hex); err != nil {
			return nil, err
		}
	}
	return image, nil
}

// adopt remembers a complete image, unless the hosts couldn't run it.
func (f *Fetcher) adopt(ctx context.Context, image *localImage, entry imagecache.Entry) error {
	text, err := f.cache.ReadBlob(ctx, image.parts[0].Digest.Hex)
	if err != nil {
		return err
	}
	config, err := v1.ParseConfigFile(bytes.NewReader(text))
	if err != nil {
		return imagecache.Permanent(fmt.Errorf("%s: its config: %w", entry.Source, err))
	}
	if config.Architecture != "" && config.Architecture != f.registries.platform.Architecture {
		return imagecache.Permanent(fmt.Errorf("%s is built for %s, but the control plane is %s",
			entry.Source, config.Architecture, f.sources.architecture()))
	}
	entry.SHA256, entry.Size = image.sum, image.size
	for _, part := range image.parts {
		entry.Parts = append(entry.Parts, part.Digest.Hex)
	}
	f.reportDone(entry.Name, entry.Source, image.sum, image.size)
	return f.cache.Remember(entry)
}
