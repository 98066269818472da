package release

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

// registries finds container images, by way of the config's mirrors and with its pull secret.
type registries struct {
	config    *installconfig.Config
	platform  v1.Platform
	transport http.RoundTripper
	log       *zap.Logger
}

// remoteImage is one architecture of an image, at a registry that has let us in.
type remoteImage struct {
	v1.Image
	repository name.Repository
	client     *http.Client
}

func platformOf(architecture string) v1.Platform {
	if architecture == "aarch64" {
		return v1.Platform{OS: "linux", Architecture: "arm64"}
	}
	return v1.Platform{OS: "linux", Architecture: "amd64"}
}

// withImage calls use with the image at each of its locations, until that succeeds.
func (r *registries) withImage(ctx context.Context, text string, use func(*remoteImage) error) error {
	reference, err := parseReference(text)
	if err != nil {
		return imagecache.Permanent(err)
	}
	places, err := locations(reference, r.config.Mirrors)
	if err != nil {
		return imagecache.Permanent(err)
	}
	var failures []error
	for _, place := range places {
		image, err := r.open(ctx, place)
		if err == nil {
			err = use(image)
		}
		if err == nil || ctx.Err() != nil || imagecache.IsLocal(err) {
			return err
		}
		failures = append(failures, fmt.Errorf("%s: %w", place, err))
	}
	return allFailed(failures...)
}

// allFailed joins the errors of alternatives. The result is permanent only if each of them is.
func allFailed(failures ...error) error {
	joined := errors.Join(failures...)
	for _, err := range failures {
		if !imagecache.IsPermanent(err) {
			return errors.New(joined.Error())
		}
	}
	return joined
}

func (r *registries) open(ctx context.Context, reference name.Reference) (*remoteImage, error) {
	repository := reference.Context()
	auth, err := credentials(r.config.PullSecret, repository)
	if err != nil {
		return nil, imagecache.Permanent(err)
	}
	image := &remoteImage{repository: repository}
	guarded := tlsOnly{r.transport, repository.RegistryStr()}
	err = r.retry(ctx, repository, func() error {
		session, err := transport.NewWithContext(ctx, repository.Registry, auth, guarded,
			[]string{repository.Scope(transport.PullScope)})
		if err != nil {
			return err
		}
		image.client = &http.Client{Transport: session}
		found, err := remote.Get(reference, remote.WithContext(ctx), remote.WithTransport(session),
			remote.WithPlatform(r.platform))
		if err != nil {
			return err
		}
		image.Image, err = found.Image()
		return err
	})
	refusal, ok := errors.AsType[*transport.Error](err)
	if ok && (refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden) {
		if auth == authn.Anonymous {
			return nil, fmt.Errorf("pullSecret has no entry for %s: %w", repository.RegistryStr(), err)
		}
		return nil, fmt.Errorf("%s refused the credentials in pullSecret: %w", repository.RegistryStr(), err)
	}
	return image, err
}

func (r *registries) retry(ctx context.Context, repository name.Repository, attempt func() error) error {
	return imagecache.Retry(ctx, r.log.With(zap.Stringer("repository", repository)), func() (bool, error) {
		err := imagecache.WithoutURL(attempt())
		// Replies that ask to try later never get this far. A missing platform has no type of its own.
		_, refused := errors.AsType[*transport.Error](err)
		if refused || err != nil && strings.Contains(err.Error(), "no child with platform") {
			err = imagecache.Permanent(err)
		}
		return false, err
	})
}

// blob describes the download of a config or a layer. The client puts the scheme right.
func (i *remoteImage) blob(descriptor v1.Descriptor) imagecache.Download {
	return imagecache.Download{
		Want: imagecache.Want{SHA256: descriptor.Digest.Hex},
		URL: fmt.Sprintf("https://%s/v2/%s/blobs/%s",
			i.repository.RegistryStr(), i.repository.RepositoryStr(), descriptor.Digest),
		Size:   descriptor.Size,
		Client: i.client,
	}
}
