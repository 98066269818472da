package ironic

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/process"
)

// ImageUnavailable means that the release's Ironic image can't be downloaded, or that podman can't store it.
const ImageUnavailable finding.Cause = "ironic-image-unavailable"

// PullTimeout is a good ImageOptions.RetryFor. It outlasts the restart of a registry or a proxy.
const PullTimeout = 15 * time.Minute

// localName labels the image in podman's storage.
const localName = "localhost/metalstrap-ironic"

// ImageSource finds and downloads the release's Ironic image. A release.Fetcher is one.
type ImageSource interface {
	IronicImage(context.Context) (reference string, err error)
	IronicReachable(context.Context) error
	FetchIronicImage(context.Context) (imagecache.Container, error)
}

// ImageOptions says where Ironic's image comes from.
type ImageOptions struct {
	Source ImageSource
	// Dir is made and removed again, to show podman the cached image. It is an absolute path.
	Dir string
	// RetryFor is how long temporary failures are retried. With zero, only the download's own retries are made.
	RetryFor time.Duration
	// Report, if set, is told what the pull waits for.
	Report func(Wait)
	Log    *zap.Logger
}

// Image is the release's Ironic image, which also has dnsmasq and iPXE.
//
// It is downloaded like any other image, with the config's mirrors, proxy, trust bundle and pull secret,
// and then given to podman from the cache. So podman needs no network, and none of those settings.
type Image struct {
	options ImageOptions
	// turn guards name. Unlike the wait for a mutex, the wait for it can be cancelled.
	turn *semaphore.Weighted
	name string
}

// NewImage pulls nothing yet.
func NewImage(options ImageOptions) *Image {
	return &Image{options: options, turn: semaphore.NewWeighted(1)}
}

// CheckImage returns nil if the image is cached, can be downloaded, or is in podman's storage. It pulls nothing.
func CheckImage(ctx context.Context, source ImageSource) error {
	reference, err := source.IronicImage(ctx)
	if err != nil {
		return err
	}
	err = source.IronicReachable(ctx)
	if err != nil && exec.CommandContext(ctx, "podman", "image", "exists", "--", reference).Run() == nil {
		return nil
	}
	return err
}

// Pull puts the image into podman's storage, and returns the name to run it by.
// Several goroutines may call it, and they share one pull.
func (i *Image) Pull(ctx context.Context) (string, error) {
	if err := i.turn.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer i.turn.Release(1)
	if i.name != "" {
		return i.name, nil
	}
	wait := Wait{For: "Ironic's image to be pulled"}
	wait.tell(i.options.Report)
	defer Wait{}.tell(i.options.Report)

	attempt := func() (string, error) {
		name, err := i.pullOnce(ctx)
		if err != nil && (i.options.RetryFor == 0 || imagecache.IsPermanent(err)) {
			return "", backoff.Permanent(err)
		}
		return name, err
	}
	failed := func(err error, pause time.Duration) {
		i.options.Log.Warn("pulling Ironic's image again", zap.Duration("after", pause), zap.Error(err))
		wait.Problem, wait.Cause = err.Error(), ImageUnavailable
		wait.tell(i.options.Report)
	}
	pauses := &backoff.ExponentialBackOff{InitialInterval: time.Second, Multiplier: 2, MaxInterval: 30 * time.Second}
	name, err := backoff.Retry(ctx, attempt,
		backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(i.options.RetryFor), backoff.WithNotify(failed))
	if err != nil {
		return "", fmt.Errorf("Ironic's image can't be pulled: %w", err)
	}
	i.name = name
	return name, nil
}

func (i *Image) pullOnce(ctx context.Context) (string, error) {
	reference, err := i.options.Source.IronicImage(ctx)
	if err != nil {
		return "", err
	}
	// The user may have pulled or loaded it, at a site where we can reach no registry.
	if i.podman(ctx, "image", "exists", "--", reference) == nil {
		return reference, nil
	}
	cached, err := i.options.Source.FetchIronicImage(ctx)
	if err != nil {
		return "", err
	}
	name, err := i.load(ctx, cached)
	if err != nil {
		return "", imagecache.Permanent(fmt.Errorf("podman can't store it: %w", err))
	}
	return name, nil
}

func (i *Image) load(ctx context.Context, cached imagecache.Container) (string, error) {
	defer os.RemoveAll(i.options.Dir)
	id, err := linkLayout(i.options.Dir, cached)
	if err != nil {
		return "", err
	}
	if err := i.podman(ctx, "pull", "--quiet", "dir:"+i.options.Dir); err != nil {
		return "", err
	}
	// Without a name, 'podman image prune' would take it for garbage.
	name := localName + ":" + id[:12]
	return name, i.podman(ctx, "tag", id, name)
}

// linkLayout fills dir with links to a cached image, as podman's dir: transport expects them.
// It returns the ID that podman will give the image, which is the digest of its config.
func linkLayout(dir string, cached imagecache.Container) (id string, err error) {
	manifest, err := os.Open(cached.Blobs[cached.Digest].Path)
	if err != nil {
		return "", err
	}
	defer manifest.Close()
	parsed, err := v1.ParseManifest(manifest)
	if err != nil {
		return "", err
	}
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700)); err != nil {
		return "", err
	}
	for digest, file := range cached.Blobs {
		name := strings.TrimPrefix(digest, "sha256:")
		if digest == cached.Digest {
			name = "manifest.json"
		}
		target, err := filepath.Abs(file.Path)
		if err != nil {
			return "", err
		}
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			return "", err
		}
	}
	return parsed.Config.Digest.Hex, nil
}

func (i *Image) podman(ctx context.Context, arguments ...string) error {
	// Unpacking a gigabyte takes minutes on a slow disk.
	ctx, cancel := context.WithTimeout(ctx, 20*time.Minute)
	defer cancel()
	output := &process.Lines{}
	spec := process.Podman(i.options.Dir, arguments...)
	spec.Output = output
	if err := process.Run(ctx, spec); err != nil {
		return fmt.Errorf("%w: %s", err, output.Last())
	}
	return nil
}
