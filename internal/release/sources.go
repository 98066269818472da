// Package release finds the images that an install needs, and fetches them into the cache.
package release

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/metalstrap/metalstrap/internal/bootstrapign"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

// DefaultStallTimeout is how long a server may be silent before its connection is given up.
const DefaultStallTimeout = 30 * time.Second

// Sources say where the images come from.
type Sources struct {
	// ReleaseImage gives all images. Stream and AgentImage override it.
	ReleaseImage, Stream, AgentImage string
	// BootstrapIgnition is the path of a bootstrap.ign, whose release is used without ReleaseImage.
	BootstrapIgnition string
	// Config gives the architecture, OS stream, credentials, mirrors, proxy and trust bundle. It may be nil.
	Config *installconfig.Config

	// Refresh asks again what tags and streams stand for, though the cache remembers it.
	Refresh      bool
	StallTimeout time.Duration
}

// ErrNoSource says that nothing names the images.
var ErrNoSource = errors.New("nothing says where the images come from")

// partialSource is ErrNoSource in other words, for flags that name only some of the images.
type partialSource string

func (p partialSource) Error() string { return string(p) }
func (partialSource) Unwrap() error   { return ErrNoSource }

// Check says, without the network, what is wrong with the sources or missing from them.
func (s Sources) Check() error {
	problems := []error{checkReference("--agent-image", s.AgentImage), checkReference("--release-image", s.ReleaseImage)}
	if s.Stream != "" {
		problems = append(problems, s.checkStream())
	}
	if s.Stream == "" || s.AgentImage == "" {
		_, err := s.Release()
		problems = append(problems, err)
	}
	if s.StallTimeout < 0 {
		problems = append(problems, errors.New("--stall-timeout can't be negative"))
	}
	return errors.Join(problems...)
}

// Release returns the reference of the release image.
func (s Sources) Release() (string, error) {
	if s.ReleaseImage != "" {
		return s.ReleaseImage, nil
	}
	missing, flags := "", "both --stream and --agent-image"
	if s.Stream != "" && s.AgentImage == "" {
		missing, flags = "--stream gives the OS images, but the agent's image is still missing", "--agent-image"
	} else if s.Stream == "" && s.AgentImage != "" {
		missing, flags = "--agent-image gives the agent, but the OS images are still missing", "--stream"
	}
	advice := "pass --release-image REF ('openshift-install version' prints it), or " + flags
	if s.BootstrapIgnition == "" && missing != "" {
		return "", partialSource(missing + ": there is no bootstrap.ign, so " + advice)
	}
	if s.BootstrapIgnition == "" {
		return "", fmt.Errorf("%w: there is no bootstrap.ign, so %s", ErrNoSource, advice)
	}
	reference, err := bootstrapign.ReleaseImage(s.BootstrapIgnition)
	if err != nil {
		return "", fmt.Errorf("%s: %w; %s", s.BootstrapIgnition, err, advice)
	}
	return reference, checkReference("the release image in "+s.BootstrapIgnition, reference)
}

func (s Sources) config() *installconfig.Config { return cmp.Or(s.Config, &installconfig.Config{}) }

func (s Sources) architecture() string { return cmp.Or(s.config().Architecture, "x86_64") }

func checkReference(what, text string) error {
	if text == "" {
		return nil
	}
	if _, err := parseReference(text); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

// parseReference guesses neither a registry nor a tag.
func parseReference(text string) (name.Reference, error) {
	text = strings.TrimPrefix(strings.TrimSpace(text), "docker://")
	if _, digest, found := strings.Cut(text, "@"); found && !imagecache.ValidSum(strings.TrimPrefix(digest, "sha256:")) {
		return nil, errors.New("after @ must come sha256: and 64 hex digits; a password belongs in pullSecret")
	}
	options := []name.Option{name.StrictValidation}
	if host, _, _ := strings.Cut(text, "/"); isLoopback(host) {
		options = append(options, name.Insecure)
	}
	reference, err := name.ParseReference(text, options...)
	if err != nil {
		return nil, fmt.Errorf("%.200q is neither REGISTRY/NAME:TAG nor REGISTRY/NAME@sha256:DIGEST", text)
	}
	return reference, nil
}

// pinnedSum is the SHA-256 in a reference by digest, and empty for a tag.
func pinnedSum(reference name.Reference) string {
	if digest, pinned := reference.(name.Digest); pinned {
		return strings.TrimPrefix(digest.DigestStr(), "sha256:")
	}
	return ""
}
