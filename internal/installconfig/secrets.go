package installconfig

import (
	"encoding/json"
	"net/url"

	"github.com/metalstrap/metalstrap/internal/secret"
)

// Secrets returns the config's passwords and registry credentials, for masking what another program says about it.
func (c *Config) Secrets() []secret.String {
	var secrets []secret.String
	for _, h := range c.Hosts {
		secrets = append(secrets, h.BMC.Password)
	}
	for _, proxy := range []secret.String{c.Proxy.HTTP, c.Proxy.HTTPS} {
		if parsed, err := url.Parse(proxy.Reveal()); err == nil && parsed.User != nil {
			password, _ := parsed.User.Password()
			secrets = append(secrets, proxy, secret.New(password))
		}
	}
	var pullSecret struct {
		Auths map[string]struct{ Auth, Password, IdentityToken string }
	}
	// The config has been checked, so this is JSON.
	_ = json.Unmarshal([]byte(c.PullSecret.Reveal()), &pullSecret)
	for _, entry := range pullSecret.Auths {
		secrets = append(secrets, secret.New(entry.Auth), secret.New(entry.Password), secret.New(entry.IdentityToken))
	}
	return secrets
}
