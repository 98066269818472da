package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/release"
)

func newImagesFetchCommand(flags *cacheCommandFlags) *cobra.Command {
	var refresh bool
	var only []string
	cmd := &cobra.Command{
		Use:   "fetch",
		Short: "Download all that an install needs",
		Long: `Download the hosts' live ISO, the agent's container image, the bootstrap VM's image and, unless --stream
and --agent-image stand in for the release, Ironic's container image.
An interrupted download resumes. What the cache has is checked, and not downloaded again.

The install config gives the architecture, pull secret, mirrors, proxy and trust bundle.
Without one, the images are those for x86_64.`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			sources, err := flags.loadSources(cmd)
			if err != nil {
				return err
			}
			sources.Refresh = refresh
			jobs, err := fetchJobs(only, sources)
			if err = errors.Join(err, sources.Check()); err != nil {
				return badInput(err)
			}
			cache, err := flags.openCache(imagecache.Open)
			if err != nil {
				return err
			}
			defer cache.Close()
			return fetchImages(cmd, cache, sources, jobs)
		},
	}
	cmd.Flags().BoolVar(&refresh, "refresh", false, "ask again what tags and streams stand for")
	cmd.Flags().StringSliceVar(&only, "only", nil, "fetch only these `images`: iso, agent, bootstrap, ironic")
	return cmd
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
				return "none in the stream", nil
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

// fetchImages lets each image finish, whatever becomes of the others.
func fetchImages(cmd *cobra.Command, cache *imagecache.Cache, sources release.Sources, jobs []fetchJob) error {
	progress := newProgress(cmd.ErrOrStderr())
	fetcher, err := release.NewFetcher(cache, sources, progress.log, progress.report)
	if err != nil {
		progress.close()
		return badInput(err)
	}
	sums, failures := make([]string, len(jobs)), make([]error, len(jobs))
	var running sync.WaitGroup
	for i, job := range jobs {
		running.Go(func() { sums[i], failures[i] = job.run(cmd.Context(), fetcher) })
	}
	running.Wait()
	progress.close()
	if cmd.Context().Err() != nil {
		return errors.New("interrupted; the next fetch resumes")
	}
	for i, job := range jobs {
		if failures[i] == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "%-20s%s\n", job.name, sums[i])
		}
	}
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	// All images share the error of a release that can't be read.
	return errors.Join(slices.CompactFunc(failures, errors.Is)...)
}
