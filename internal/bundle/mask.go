package bundle

import (
	"regexp"
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/internal/secret"
)

const (
	// secretName is how the name of a setting that holds a secret ends.
	secretName = `(?:password|passwd|passphrase|secret|token|signature|credential|psk|cak|auth|key-data|password_?hash)`
	// assignment allows for the quotes of JSON, of Python and of JSON inside JSON.
	assignment = `\\*["']?[ \t]*[:=][ \t]*`
	// anyValue takes the rest of the line where its quote is escaped, as its end can't be told then.
	anyValue = `(?:\\+".*|"(?:\\.|[^"\\\n])*"?|'(?:\\.|''|[^'\\\n])*'?|[^\s&]+)`
)

// shape is a way in which a secret that we don't know shows in text.
type shape struct {
	// clues are in lower case. A line with none of them isn't searched, which makes a large log quick.
	clues []string
	// pattern's first group is kept, and the rest of the match is masked.
	pattern *regexp.Regexp
	suffix  string
}

var privateKey = regexp.MustCompile(
	`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)`)

var shapes = []shape{
	{
		clues:   []string{"ignition", "configdrive", "user_data"},
		pattern: regexp.MustCompile(`(?i)((?:ignition|configdrive|user_data)\\*["']` + assignment + `).*`),
	},
	// OpenShift's agent logs the whole of the config that it installs.
	{clues: []string{"will use ignition"}, pattern: regexp.MustCompile(`(Will use ignition ).*`)},
	{
		clues:   []string{"authorization", "auth-token", "cookie"},
		pattern: regexp.MustCompile(`(?i)((?:authorization|auth-token|cookie)` + assignment + `).*`),
	},
	{clues: []string{";base64,"}, pattern: regexp.MustCompile(`(;base64,)[\w+/=%-]+`)},
	{clues: []string{"@"}, pattern: regexp.MustCompile(`(://)[^\s/"]+@`), suffix: "@"},
	// A proxy from a flag or the environment, written as host:port:user:password, and Go's complaint about that.
	{
		clues:   []string{"://", "prox"},
		pattern: regexp.MustCompile(`(?i)((?:://|proxy["'=: ]+)[\w.-]+:\d{1,5}:)[^\s":]+:[^\s"]+`),
	},
	{clues: []string{"invalid port"}, pattern: regexp.MustCompile(`(invalid port ).*`)},
	{
		clues: []string{
			"passw", "passphrase", "secret", "token", "signature", "credential", "psk", "cak", "auth", "key-data",
		},
		pattern: regexp.MustCompile(`(?i)(` + secretName + `(?:\\*["'][ \t]*:[ \t]*|[ \t]*=[ \t]*))` + anyValue),
	},
	// A host's own paths on the daemon, which are all that guards its images and its agent's calls.
	{clues: []string{"/"}, pattern: regexp.MustCompile(`(/)[0-9a-f]{32}\b`)},
}

// mask removes the known secrets, and then whatever looks like one.
func (b *Bundle) mask(text string) string {
	var masked strings.Builder
	for line := range strings.Lines(privateKey.ReplaceAllLiteralString(b.known.Redact(text), secret.Mask)) {
		lower := strings.ToLower(line)
		for _, shape := range shapes {
			if slices.ContainsFunc(shape.clues, func(clue string) bool { return strings.Contains(lower, clue) }) {
				line = shape.pattern.ReplaceAllString(line, "${1}"+secret.Mask+shape.suffix)
			}
		}
		if strings.Contains(line, "://") {
			line = maskURLs(line)
		}
		masked.WriteString(line)
	}
	return masked.String()
}
