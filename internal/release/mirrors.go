package release

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/metalstrap/metalstrap/internal/installconfig"
)

// locations returns where to look for an image, in order. As for podman, only the most specific
// source counts, and its mirrors serve only references by digest.
func locations(reference name.Reference, mirrors []installconfig.Mirror) ([]name.Reference, error) {
	repository := repositoryName(reference.Context())
	best := ""
	for _, mirror := range mirrors {
		if _, covers := below(mirror.Source, repository); covers && specificity(mirror.Source) > specificity(best) {
			best = mirror.Source
		}
	}
	rest, _ := below(best, repository)
	_, byDigest := reference.(name.Digest)
	var places []string
	contactSource := true
	for _, mirror := range mirrors {
		if mirror.Source != best {
			continue
		}
		contactSource = contactSource && !mirror.NeverContactSource
		for _, place := range mirror.Mirrors {
			if byDigest && !slices.Contains(places, place) {
				places = append(places, place)
			}
		}
	}
	var found []name.Reference
	for _, place := range places {
		mirrored, err := parseReference(place + rest + "@" + reference.Identifier())
		if err != nil {
			return nil, fmt.Errorf("the mirror of %s: %w", best, err)
		}
		found = append(found, mirrored)
	}
	if contactSource {
		found = append(found, reference)
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s must never be contacted, and mirrors serve only digests: "+
			"name the image by its digest, or by its place in the mirror", best)
	}
	return found, nil
}

// below returns what follows scope in repository. A scope is a registry, a namespace, a repository or *.domain.
func below(scope, repository string) (rest string, covers bool) {
	if domain, wildcard := strings.CutPrefix(scope, "*"); wildcard {
		registry, path, _ := strings.Cut(repository, "/")
		return "/" + path, strings.HasSuffix(registry, domain)
	}
	rest, covers = strings.CutPrefix(repository, scope)
	return rest, covers && (rest == "" || rest[0] == '/')
}

func specificity(scope string) int {
	if strings.HasPrefix(scope, "*") || scope == "" {
		return len(scope)
	}
	const anyWildcard = 1 << 10
	return anyWildcard + len(scope)
}

// repositoryName undoes go-containerregistry's renaming of Docker Hub.
func repositoryName(repository name.Repository) string { return withHubName(repository.Name()) }

func withHubName(text string) string {
	if rest, isHub := below(name.DefaultRegistry, text); isHub {
		return "docker.io" + rest
	}
	return text
}
