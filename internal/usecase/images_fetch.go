package usecase

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/release"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/textfile"
)

// FetchOptions say which images FetchImages downloads, and where to.
type FetchOptions struct {
	CacheDir string
	Sources  release.Sources
	// PullSecretFile and Architecture take the place of the config's, so that a connected machine needs no config.
	PullSecretFile, Architecture string
	// Only holds some of the words iso, agent, bootstrap and ironic. Empty means all.
	Only   []string
	Log    *zap.Logger
	Report func(imagecache.Progress)
}

// FetchedImage is the outcome for one image.
type FetchedImage struct {
	Name string `json:"name"`
	// SHA256 is empty where the download failed, and for a bootstrap image that the stream doesn't have.
	SHA256 string `json:"sha256,omitempty"`
	Error  string `json:"error,omitempty"`
}

// FetchImages fills the cache. It lets each image finish, whatever becomes of the others.
func FetchImages(ctx context.Context, o FetchOptions) ([]FetchedImage, error) {
	jobs, jobsErr := fetchJobs(o.Only, o.Sources)
	sources, sourcesErr := o.sources()
	if err := errors.Join(jobsErr, sourcesErr, sources.Check()); err != nil {
		return nil, InputError{err}
	}
	cache, err := imagecache.Open(o.CacheDir)
	if err != nil {
		return nil, err
	}
	defer cache.Close()
	fetcher, err := release.NewFetcher(cache, sources, o.Log, o.Report)
	if err != nil {
		return nil, InputError{err}
	}
	images := make([]FetchedImage, len(jobs))
	failures := make([]error, len(jobs))
	var running sync.WaitGroup
	for i, job := range jobs {
		running.Go(func() {
			sum, err := job.run(ctx, fetcher)
			images[i], failures[i] = FetchedImage{Name: job.name, SHA256: sum}, err
			if err != nil {
				images[i] = FetchedImage{Name: job.name, Error: err.Error()}
			}
		})
	}
	running.Wait()
	if ctx.Err() != nil {
		return images, errors.New("interrupted; the next fetch resumes")
	}
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	// All images share the error of a release that can't be read.
	return images, errors.Join(slices.CompactFunc(failures, errors.Is)...)
}

func (o FetchOptions) sources() (release.Sources, error) {
	config := *cmp.Or(o.Sources.Config, &installconfig.Config{})
	sources := o.Sources
	sources.Config = &config
	switch o.Architecture {
	case "":
	case "x86_64", "amd64":
		config.Architecture = "x86_64"
	case "aarch64", "arm64":
		config.Architecture = "aarch64"
	default:
		return sources, fmt.Errorf("--architecture takes x86_64 or aarch64, not %q", o.Architecture)
	}
	var err error
	if o.PullSecretFile != "" {
		config.PullSecret, err = readPullSecret(o.PullSecretFile)
	}
	return sources, err
}

// readPullSecret never quotes the file, nor a secret that was given in place of its name.
func readPullSecret(file string) (secret.String, error) {
	const largest = 1 << 20
	if strings.Contains(file, "{") {
		return secret.String{}, errors.New("--pull-secret takes the name of a file, not the pull secret itself")
	}
	text, err := textfile.Read(file, largest)
	if err != nil {
		return secret.String{}, fmt.Errorf("--pull-secret: %w", err)
	}
	var content struct{ Auths map[string]struct{} }
	if json.Unmarshal(text, &content) != nil || content.Auths == nil {
		return secret.String{}, fmt.Errorf(`--pull-secret: %s is not JSON with an "auths" object; `+
			"give the pull secret as it was downloaded, or podman's auth.json", file)
	}
	return secret.New(string(text)), nil
}

// fetchJob fetches one image, and returns its SHA-256.
type fetchJob struct {
	word, name string
	run        func(context.Context, *release.Fetcher) (string, error)
}

func fetchJobs(only []string, sources release.Sources) ([]fetchJob, error) {
	all := []fetchJob{
		{"iso", release.LiveISOName, func(ctx context.Context, f *release.Fetcher) (string, error) {
			file, err := f.LiveISO(ctx)
			return file.SHA256, err
		}},
		{"agent", release.AgentImageName, func(ctx context.Context, f *release.Fetcher) (string, error) {
			image, err := f.AgentImage(ctx)
			return strings.TrimPrefix(image.Digest, "sha256:"), err
		}},
		{"bootstrap", release.BootstrapImageName, func(ctx context.Context, f *release.Fetcher) (string, error) {
			file, err := f.BootstrapImage(ctx)
			if errors.Is(err, release.ErrNoBootstrapImage) && len(only) == 0 {
				return "", nil
			}
			return file.SHA256, err
		}},
	}
	readsRelease := sources.Stream == "" || sources.AgentImage == ""
	if readsRelease || len(only) > 0 {
		all = append(all, fetchJob{"ironic", release.IronicImageName, fetchIronicImage})
	}
	if len(only) == 0 {
		return all, nil
	}
	var chosen []fetchJob
	for _, word := range only {
		i := slices.IndexFunc(all, func(job fetchJob) bool { return job.word == strings.TrimSpace(word) })
		if i < 0 {
			return nil, fmt.Errorf("--only takes iso, agent, bootstrap and ironic, not %q", word)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

func fetchIronicImage(ctx context.Context, f *release.Fetcher) (string, error) {
	image, err := f.FetchIronicImage(ctx)
	return strings.TrimPrefix(image.Digest, "sha256:"), err
}
