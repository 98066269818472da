// Package ironic runs Ironic, and speaks its API.
package ironic

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/drivers"

	"github.com/metalstrap/metalstrap/internal/secret"
)

const (
	// apiVersion is the first that can attach virtual media.
	apiVersion = "1.89"
	// requestTimeout allows for the few requests that wait for a BMC.
	requestTimeout = 2 * time.Minute
)

// Endpoint is a running Ironic.
type Endpoint struct {
	// URL is the root, without /v1.
	URL      *url.URL
	Username string
	Password secret.String
	// Roots verifies an HTTPS endpoint; nil means the system's.
	Roots *x509.CertPool
}

// Client works on the nodes of one install, and leaves all others alone.
type Client struct {
	api      *gophercloud.ServiceClient
	endpoint Endpoint
	// class is the resource class that marks the install's nodes.
	class string
}

// NewClient returns a client for the nodes of the install named by installID.
func NewClient(endpoint Endpoint, installID string) *Client {
	// It has no Proxy: one from the environment must never capture these calls.
	transport := &http.Transport{
		TLSClientConfig:     &tls.Config{RootCAs: endpoint.Roots},
		MaxIdleConnsPerHost: 32,
		IdleConnTimeout:     30 * time.Second,
	}
	client := http.Client{Transport: transport, Timeout: requestTimeout}
	api := &gophercloud.ServiceClient{
		ProviderClient: &gophercloud.ProviderClient{HTTPClient: client},
		Endpoint:       endpoint.URL.JoinPath("v1").String() + "/",
		Type:           "baremetal",
		Microversion:   apiVersion,
	}
	if endpoint.Username != "" {
		login := http.Request{Header: http.Header{}}
		login.SetBasicAuth(endpoint.Username, endpoint.Password.Reveal())
		api.MoreHeaders = map[string]string{"Authorization": login.Header.Get("Authorization")}
	}
	return &Client{api: api, endpoint: endpoint, class: ResourceClass(installID)}
}

// ResourceClass marks the nodes of an install.
func ResourceClass(installID string) string { return "metalstrap-" + strings.ToLower(installID) }

// Ready returns nil once Ironic accepts our credentials and API version, and has a conductor.
func (c *Client) Ready(ctx context.Context) error {
	pages, err := drivers.ListDrivers(c.api, nil).AllPages(ctx)
	if err != nil {
		return explain(err)
	}
	if empty, _ := pages.IsEmpty(); empty {
		return fmt.Errorf("%w: no conductor has registered", ErrTryAgain)
	}
	return nil
}

// ParseURL reads the address of a running Ironic.
func ParseURL(text string) (*url.URL, error) {
	parsed, err := url.Parse(text)
	switch {
	case err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https":
		return nil, errors.New("not an http or https URL")
	case parsed.User != nil:
		return nil, errors.New("every user can read a password in a command line: put it in a file for --ironic-credentials")
	}
	parsed.Path = strings.TrimSuffix(strings.TrimSuffix(parsed.Path, "/"), "/v1")
	return parsed, nil
}
