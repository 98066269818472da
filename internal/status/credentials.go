package status

import (
	"os"
	"path/filepath"

	"github.com/metalstrap/metalstrap/internal/certs"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// The files that the endpoint and its clients share, in a state folder.
const (
	TokenFile     = "status-token"
	AuthorityFile = "status-authority.pem"
)

// Credentials guard the endpoint.
type Credentials struct {
	Token secret.String
	// Authority signs the HTTPS port's certificate, which is for the name localhost.
	Authority *certs.Authority
}

// OpenCredentials reads the credentials in dir, and creates those that aren't there.
func OpenCredentials(dir string) (Credentials, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Credentials{}, err
	}
	token, err := secret.ReadOrCreate(filepath.Join(dir, TokenFile), secret.Generate)
	if err != nil {
		return Credentials{}, err
	}
	authority, err := certs.Open(filepath.Join(dir, AuthorityFile))
	return Credentials{Token: token, Authority: authority}, err
}
