package release

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/metalstrap/metalstrap/internal/secret"
)

// credentials returns the pull secret's most specific entry for repository.
func credentials(pullSecret secret.String, repository name.Repository) (authn.Authenticator, error) {
	if pullSecret.IsEmpty() {
		return authn.Anonymous, nil
	}
	// The decoder's errors are dropped, as they quote their input.
	var parsed struct{ Auths map[string]json.RawMessage }
	if json.Unmarshal([]byte(pullSecret.Reveal()), &parsed) != nil {
		return nil, errors.New("pullSecret is not JSON with an object \"auths\"")
	}
	var best string
	var entry json.RawMessage
	for key, value := range parsed.Auths {
		scope := authScope(key)
		if _, covers := below(scope, repositoryName(repository)); covers && specificity(scope) > specificity(best) {
			best, entry = scope, value
		}
	}
	if entry == nil {
		return authn.Anonymous, nil
	}
	var config authn.AuthConfig
	if json.Unmarshal(entry, &config) != nil {
		return nil, fmt.Errorf("pullSecret's \"auth\" for %s is not USER:PASSWORD in base64", best)
	}
	return authn.FromConfig(config), nil
}

// authScope reads a key of "auths". Docker writes URLs there, of which only the host counts.
func authScope(key string) string {
	if _, address, isURL := strings.Cut(key, "://"); isURL {
		key, _, _ = strings.Cut(address, "/")
	}
	return withHubName(strings.TrimSuffix(key, "/"))
}
