package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/release"
)

// imageFlags say where images come from, and where they are kept.
type imageFlags struct {
	releaseImage string
	stream       string
	agentImage   string
	cache        string
	stallTimeout time.Duration
}

func (f *imageFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.releaseImage, "release-image", "",
		"the release image's `reference` (default the one in DIR/bootstrap.ign)")
	flags.StringVar(&f.stream, "stream", "",
		"a CoreOS `stream` in place of the release's: a file, a URL, or one of "+strings.Join(release.StreamNames(), ", "))
	flags.StringVar(&f.agentImage, "agent-image", "",
		"the `reference` of an Ironic agent image in place of the release's")
	flags.StringVar(&f.cache, "cache-dir", "",
		"the image cache's `folder` (default $CACHE_DIRECTORY, else ~/.cache/metalstrap/images)")
	flags.DurationVar(&f.stallTimeout, "stall-timeout", release.DefaultStallTimeout,
		"how long a mirror or registry may be silent before the download reconnects")
}

func (f *imageFlags) sources(directory *installconfig.Directory) release.Sources {
	return release.Sources{
		ReleaseImage:      f.releaseImage,
		Stream:            f.stream,
		AgentImage:        f.agentImage,
		BootstrapIgnition: directory.BootstrapIgnition,
		Config:            directory.Config,
		StallTimeout:      f.stallTimeout,
	}
}

func (f *imageFlags) cacheDir() (string, error) {
	if dir := cmp.Or(f.cache, os.Getenv("CACHE_DIRECTORY")); dir != "" {
		return dir, nil
	}
	base, err := os.UserCacheDir()
	if err != nil {
		return "", badInput(fmt.Errorf("pass --cache-dir: %w", err))
	}
	return filepath.Join(base, "metalstrap", "images"), nil
}
