package installconfig

import (
	"testing"

	"github.com/metalstrap/metalstrap/internal/secret"
)

func TestSecretsAreFoundInsideTheValuesThatHoldThem(t *testing.T) {
	config := Config{
		PullSecret: secret.New(`{"auths": {"a": {"auth": "canary1"}, "b": {"password": "canary2"}}}`),
		Proxy:      Proxy{HTTP: secret.New("http://proxy.test"), HTTPS: secret.New("http://u:canary3@proxy.test")},
	}
	var redactor secret.Redactor
	redactor.Add(config.Secrets()...)
	for text, isSecret := range map[string]bool{
		"canary1": true, "canary2": true, "canary3": true, "http://proxy.test": false,
	} {
		if masked := redactor.Redact(text) != text; masked != isSecret {
			t.Errorf("%s: masked is %t", text, masked)
		}
	}
}
