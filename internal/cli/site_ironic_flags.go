package cli

import (
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// siteIronicFlags name an Ironic that is running already.
type siteIronicFlags struct {
	url             string
	credentialsFile string
	caFile          string
}

func (f *siteIronicFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.url, "ironic-url", "", "use the running Ironic at this `URL` instead of starting one")
	flags.StringVar(&f.credentialsFile, "ironic-credentials", "", "a `file` that holds user:password for --ironic-url")
	flags.StringVar(&f.caFile, "ironic-ca", "", "a PEM `file` to verify --ironic-url with")
}

// endpoint is nil without --ironic-url.
func (f *siteIronicFlags) endpoint() (*ironic.Endpoint, error) {
	if f.url == "" {
		if f.credentialsFile+f.caFile != "" {
			return nil, errors.New("--ironic-credentials and --ironic-ca need --ironic-url")
		}
		return nil, nil
	}
	address, err := ironic.ParseURL(f.url)
	if err != nil {
		return nil, fmt.Errorf("--ironic-url: %w", err)
	}
	endpoint := &ironic.Endpoint{URL: address}
	if f.credentialsFile != "" {
		login, err := secret.Read(f.credentialsFile)
		username, password, whole := strings.Cut(login.Reveal(), ":")
		if err != nil || !whole {
			return nil, errors.Join(errors.New("--ironic-credentials must name a file that holds user:password"), err)
		}
		endpoint.Username, endpoint.Password = username, secret.New(password)
	}
	if f.caFile != "" {
		endpoint.Roots = x509.NewCertPool()
		if text, err := os.ReadFile(f.caFile); err != nil || !endpoint.Roots.AppendCertsFromPEM(text) {
			return nil, errors.Join(errors.New("--ironic-ca must name a file that holds a PEM certificate"), err)
		}
	}
	return endpoint, nil
}
