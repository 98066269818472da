package status

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// ErrUnreachable means that no daemon answered. One may yet.
var ErrUnreachable = errors.New("no daemon answers")

// Endpoint says where a daemon is.
type Endpoint struct {
	// Address is a host and a port.
	Address string
	// Remote means the HTTPS port, on which every request needs the token.
	Remote bool
	// CredentialsDir holds the token and the CA. They are only read, and only when needed.
	CredentialsDir string
}

func (e Endpoint) String() string {
	if e.Remote {
		return "https://" + e.Address
	}
	return "http://" + e.Address
}

// Status asks how the install stands.
func (e Endpoint) Status(ctx context.Context) (Status, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	reply, err := e.call(ctx, http.MethodGet, "/status", nil, e.Remote)
	if err != nil {
		return Status{}, err
	}
	var current Status
	if json.Unmarshal(reply, &current) != nil || current.Phase == "" {
		return Status{}, fmt.Errorf("what answers at %s is not a metalstrap daemon", e)
	}
	return current, nil
}

// Retry asks for hosts to be started again.
func (e Endpoint) Retry(ctx context.Context, request RetryRequest) (reply RetryReply, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	if body, err = e.call(ctx, http.MethodPost, "/retry", body, true); err != nil {
		return reply, err
	}
	err = json.Unmarshal(body, &reply)
	return reply, err
}

// Bundle asks for the support bundle.
func (e Endpoint) Bundle(ctx context.Context) ([]byte, error) {
	return e.call(ctx, http.MethodGet, "/bundle", nil, true)
}

// Journal asks for the journal's file.
func (e Endpoint) Journal(ctx context.Context) ([]byte, error) {
	return e.call(ctx, http.MethodGet, "/journal", nil, true)
}

func (e Endpoint) call(ctx context.Context, method, path string, body []byte, withToken bool) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, e.String()+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if withToken {
		token, err := secret.Read(filepath.Join(e.CredentialsDir, journal.StatusTokenFile))
		if err != nil {
			return nil, fmt.Errorf("read the daemon's token: %w; "+
				"pass the daemon's --dir or --state-dir, as a user who may read it", err)
		}
		request.Header.Set("Authorization", "Bearer "+token.Reveal())
	}
	transport, err := e.transport()
	if err != nil {
		return nil, err
	}
	// A bare round trip follows no redirect, so the config and the token go nowhere else.
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return nil, e.explain(err)
	}
	defer reply.Body.Close()
	content, err := io.ReadAll(reply.Body)
	if err != nil {
		return nil, e.explain(err)
	}
	return content, e.checkReply(reply, content)
}

// transport has no proxy: the site's would see the config, and can't reach the daemon anyway.
func (e Endpoint) transport() (*http.Transport, error) {
	dialer := &net.Dialer{Timeout: 5 * time.Second}
	transport := &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}
	if !e.Remote {
		return transport, nil
	}
	ca, err := os.ReadFile(filepath.Join(e.CredentialsDir, journal.StatusCAFile))
	if err != nil {
		return nil, fmt.Errorf("read the daemon's CA: %w", err)
	}
	transport.TLSClientConfig = &tls.Config{ServerName: "localhost", RootCAs: x509.NewCertPool()}
	transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(ca)
	return transport, nil
}

func (e Endpoint) explain(err error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("the daemon at %s was not made from this install directory: %s didn't sign its certificate",
			e, filepath.Join(e.CredentialsDir, journal.StatusCAFile))
	}
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain {
		return fmt.Errorf("%s doesn't speak HTTPS: name the port of the daemon's --remote-status-listen", e.Address)
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("%w at %s (%w)", ErrUnreachable, e, err)
}

func (e Endpoint) checkReply(reply *http.Response, content []byte) error {
	text := strings.TrimSpace(string(content[:min(len(content), 64<<10)]))
	switch reply.StatusCode {
	case http.StatusOK, http.StatusNoContent:
		return nil
	case http.StatusUnauthorized:
		return fmt.Errorf("the daemon refuses the token in %s; pass that daemon's --dir or --state-dir",
			filepath.Join(e.CredentialsDir, journal.StatusTokenFile))
	case http.StatusUnprocessableEntity:
		return fmt.Errorf("the daemon refuses: %s", text)
	default:
		return fmt.Errorf("%s answers %s: %.200s", e, reply.Status, oneLine(text))
	}
}
