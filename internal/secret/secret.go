// Package secret keeps passwords and tokens out of everything that is printed.
package secret

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// Mask stands where a secret was left out.
const Mask = "[redacted]"

// String is a secret. Every way of formatting or encoding it gives Mask.
type String struct {
	// A pointer, because fmt prints unexported fields without asking their type.
	value *string
}

// New wraps value.
func New(value string) String { return String{value: &value} }

// Generate returns a random secret of 128 bits that is safe in a URL or a config file.
func Generate() String { return New(rand.Text()) }

// Reveal returns the secret itself.
func (s String) Reveal() string {
	if s.value == nil {
		return ""
	}
	return *s.value
}

// IsEmpty reports whether there is no secret.
func (s String) IsEmpty() bool { return s.Reveal() == "" }

// Equal reports whether both hold the same text.
func (s String) Equal(other String) bool { return s.Reveal() == other.Reveal() }

// Derive returns 128 bits, in hex, that only a holder of the secret can compute from parts.
func (s String) Derive(parts ...string) string {
	mac := hmac.New(sha256.New, []byte(s.Reveal()))
	fmt.Fprintf(mac, "%q", parts)
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

func (String) String() string { return Mask }

// GoString covers the %#v verb.
func (String) GoString() string { return Mask }

// MarshalText covers JSON, YAML and XML.
func (String) MarshalText() ([]byte, error) { return []byte(Mask), nil }
