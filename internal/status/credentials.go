package status

import (
	"os"
	"path/filepath"

	"github.com/metalstrap/metalstrap/internal/certs"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// Credentials guard the endpoint.
type Credentials struct {
	Token secret.String
	// CA signs the HTTPS port's certificate, which is for the name localhost.
	CA *certs.CA
}

// OpenCredentials reads the credentials in dir, and creates those that aren't there.
func OpenCredentials(dir string) (Credentials, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Credentials{}, err
	}
	token, err := secret.ReadOrCreate(filepath.Join(dir, journal.StatusTokenFile), secret.Generate)
	if err != nil {
		return Credentials{}, err
	}
	ca, err := certs.Open(filepath.Join(dir, journal.StatusCAFile))
	return Credentials{Token: token, CA: ca}, err
}
