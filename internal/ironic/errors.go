package ironic

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
)

var (
	// ErrTryAgain means that Ironic is down or busy, or that the node has moved on: look again.
	ErrTryAgain = errors.New("Ironic is not ready")
	// ErrRefused means that the same request would be refused again.
	ErrRefused = errors.New("Ironic refused")
)

// explain turns gophercloud's error into Ironic's own words, sorted by what to do about it.
func explain(err error) error {
	if err == nil {
		return nil
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("%w: %w; name its CA with --ironic-ca", ErrRefused, err)
	}
	reply, answered := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err)
	if !answered {
		return fmt.Errorf("%w: %w", ErrTryAgain, err)
	}
	message := faultText(reply.Body)
	switch status := reply.Actual; {
	case status == http.StatusConflict && !strings.Contains(message, "already exists"),
		status == http.StatusNotFound && strings.Contains(message, "could not be found"),
		status == http.StatusBadRequest && strings.Contains(message, "while it is in state"),
		// SQLite has given a deleted node's row to a new one.
		status == http.StatusBadRequest && strings.Contains(message, "not to be locked on release"),
		// The only conductor for this node is down, while others run.
		strings.Contains(message, "No valid host was found"),
		status > http.StatusInternalServerError:
		return fmt.Errorf("%w: %s", ErrTryAgain, message)
	case status == http.StatusInternalServerError:
		return fmt.Errorf("Ironic failed: %s", message)
	case status == http.StatusNotAcceptable:
		return fmt.Errorf("%w: API %s or later is needed: %s", ErrRefused, apiVersion, message)
	default:
		return fmt.Errorf("%w: %s", ErrRefused, message)
	}
}

// faultText reads any of the three shapes of Ironic's error bodies.
func faultText(body []byte) string {
	var outer struct {
		Encoded string `json:"error_message"`
		Error   struct{ Message string }
	}
	var inner struct{ Faultstring, Description string }
	_ = json.Unmarshal(body, &outer)
	_ = json.Unmarshal([]byte(outer.Encoded), &inner)
	return cmp.Or(inner.Faultstring, inner.Description, outer.Error.Message, outer.Encoded, string(body))
}
