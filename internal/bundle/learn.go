package bundle

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/internal/secret"
)

var (
	secretKey   = regexp.MustCompile(`(?i)` + secretName + `$`)
	secretLine  = regexp.MustCompile(`(?i)(\w*` + secretName + `)["']?[ \t]*:[ \t]*(\S.*)`)
	addressLine = regexp.MustCompile(`(?im)^[ \t#-]*(` + addressKey + `):[ \t]+([^\s{\[|>&*].*)`)
)

// learnFromLines finds the secrets that a parser wouldn't: those in comments, and in a file that isn't YAML.
func (b *Bundle) learnFromLines(config string) {
	for _, found := range slices.Concat(
		secretLine.FindAllStringSubmatch(config, -1),
		addressLine.FindAllStringSubmatch(config, -1),
	) {
		value, _, _ := strings.Cut(found[2], " #")
		b.learn(found[1], strings.Trim(value, `"' `+"\t\r"))
	}
}

// learn notes what is secret in one setting, so that it is masked wherever else it turns up.
func (b *Bundle) learn(key, value string) {
	if hasUserInfo(value) {
		if found := userInfo.FindStringSubmatch(value); found != nil {
			b.learnLogin(found[2])
		}
	}
	b.learnQuery(value)
	if isAddressKey.MatchString(key) {
		b.learnAddress(key, value)
	}
	if !secretKey.MatchString(key) {
		return
	}
	b.known.Add(secret.New(value), secret.New(strings.TrimSpace(value)))
	var pullSecret struct {
		Auths map[string]struct{ Auth, Password, IdentityToken string }
	}
	_ = json.Unmarshal([]byte(value), &pullSecret)
	for _, registry := range pullSecret.Auths {
		b.known.Add(secret.New(registry.Auth), secret.New(registry.Password), secret.New(registry.IdentityToken))
		login, _ := base64.StdEncoding.DecodeString(registry.Auth)
		b.learnLogin(string(login))
	}
}

// learnQuery takes all of a URL's query but the checksum for secret, as each mirror has its own name for its token.
func (b *Bundle) learnQuery(value string) {
	address, query, _ := strings.Cut(value, "?")
	if !strings.Contains(address, "://") {
		return
	}
	for pair := range strings.SplitSeq(query, "&") {
		if !strings.HasPrefix(pair, "sha256=") {
			b.known.Add(secret.New(pair))
		}
	}
}

func (b *Bundle) learnLogin(login string) {
	if _, password, found := strings.Cut(login, ":"); found {
		unescaped, _ := url.PathUnescape(password)
		b.known.Add(secret.New(login), secret.New(password), secret.New(unescaped))
	}
}
