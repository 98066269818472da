package bundle

import (
	"cmp"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/metalstrap/metalstrap/internal/secret"
)

// An address can hold a secret in many places: a mirror's token may be in the path, and proxy lists are written as
// host:port:user:password. So, as with the config's keys, only the parts that are known to be harmless are shown.

const (
	// addressKey matches the config's keys whose value is a URL, or a host and a port.
	addressKey = `(?:https?Proxy|address|libvirt_?URI|\w+OSImage)`
	// registryKey matches those whose value is a repository, whose path is its name.
	registryKey = `(?:source|mirrors)`
)

var (
	isAddressKey  = regexp.MustCompile(`(?i)^(?:` + addressKey + `|` + registryKey + `)$`)
	isRegistryKey = regexp.MustCompile(`(?i)^` + registryKey + `$`)

	// wellFormed splits an address into its scheme, login, host with port, path, and query with fragment.
	wellFormed = regexp.MustCompile(
		`^([a-zA-Z][\w+-]*://)?(?:(.*)@)?((?:[\w.-]*|\[[\w:.%]+\])(?::\d{1,5})?)(/[^\s?#]*)?([?#]\S*)?$`)
	// hostAndPort in the place of a login means that the two were swapped.
	hostAndPort = regexp.MustCompile(`^[\w-]+(?:\.[\w-]+)+:\d{1,5}$`)
	// harmlessPath matches the paths of Redfish, libvirt, Ironic, a registry, Kubernetes and the daemon itself.
	harmlessPath = regexp.MustCompile(`(?i)^(?:/?$|/redfish/|/(?:system|session)$|/boot\.ipxe$|/ipxe/|/hosts/` +
		`|/v1/?(?:$|nodes|ports|drivers|conductors|lookup|heartbeat|commands|continue_inspection)` +
		`|/v2/(?:$|.+/(?:manifests|blobs)/)|/api/v1/(?:nodes|namespaces)|/apis/[\w.-]+\.io\b)`)
	// imageName tells which CoreOS was asked for, which is worth showing.
	imageName = regexp.MustCompile(`^(?:rhcos|scos|fedora-coreos|coreos)[\w.-]*$`)
	// tokenLike leaves out ordinary words, which would be masked all through the logs.
	tokenLike = regexp.MustCompile(`[0-9A-Z]`)
	webURL    = regexp.MustCompile(`(https?://[^\s/?#"'<>\\]+)([/?#][^\s"'<>\\]*)`)
)

// showAddress returns what may be shown of the value of an address's key.
func showAddress(key, value string) string {
	if _, err := netip.ParseAddr(value); err == nil {
		return value
	}
	parts := wellFormed.FindStringSubmatch(value)
	if parts == nil || hostAndPort.MatchString(parts[2]) {
		return secret.Mask
	}
	scheme, login, host, urlPath, query := parts[1], parts[2], parts[3], parts[4], parts[5]
	if login != "" {
		login = secret.Mask + "@"
	}
	if !isRegistryKey.MatchString(key) {
		urlPath = showPath(urlPath)
	}
	return scheme + login + host + urlPath + showQuery(query)
}

func showPath(urlPath string) string {
	folder, name := path.Split(urlPath)
	switch {
	case harmlessPath.MatchString(urlPath), folder == "/" && imageName.MatchString(name):
		return urlPath
	case imageName.MatchString(name):
		return "/" + secret.Mask + "/" + name
	default:
		return "/" + secret.Mask
	}
}

// showQuery keeps only the checksum, as each mirror has its own name for its token.
func showQuery(query string) string {
	if query == "" {
		return ""
	}
	pairs := strings.Split(strings.ReplaceAll(query[1:], "#", "&"), "&")
	for i, pair := range pairs {
		if !strings.HasPrefix(pair, "sha256=") {
			pairs[i] = secret.Mask
		}
	}
	return query[:1] + strings.Join(pairs, "&")
}

// maskURLs covers the URLs that no config names, such as a flag's, or the signed one to which a mirror redirects.
func maskURLs(line string) string {
	return webURL.ReplaceAllStringFunc(line, func(found string) string {
		bare := strings.TrimRight(found, ".,:;)")
		parts := webURL.FindStringSubmatch(bare)
		origin, urlPath, query := parts[1], parts[2], ""
		if i := strings.IndexAny(urlPath, "?#"); i >= 0 {
			urlPath, query = urlPath[:i], urlPath[i:]
		}
		// Ironic's queries say which node a request was for, and their tokens have known names.
		if !strings.HasPrefix(urlPath, "/v1/") || !harmlessPath.MatchString(urlPath) {
			query = showQuery(query)
		}
		return origin + showPath(urlPath) + query + found[len(bare):]
	})
}

// learnAddress notes what showAddress hides, as an error may quote any part of it.
func (b *Bundle) learnAddress(key, value string) {
	if showAddress(key, value) == secret.Mask {
		b.learnMalformed(value)
		return
	}
	parts := wellFormed.FindStringSubmatch(value)
	if parts == nil {
		return
	}
	// A login with no password is a token, unless it is a user's name.
	if login := parts[2]; !strings.Contains(login, ":") {
		b.learnIfTokenLike(login)
	}
	if urlPath := parts[4]; !isRegistryKey.MatchString(key) && showPath(urlPath) != urlPath {
		b.learnPath(urlPath)
	}
}

func (b *Bundle) learnPath(urlPath string) {
	unescaped, _ := url.PathUnescape(urlPath)
	for _, form := range []string{urlPath, cmp.Or(unescaped, urlPath)} {
		b.Hide(secret.New(form[1:]))
		for segment := range strings.SplitSeq(form, "/") {
			if !imageName.MatchString(segment) {
				b.learnIfTokenLike(segment)
			}
		}
	}
}

func (b *Bundle) learnIfTokenLike(text string) {
	const shortestToken = 8
	if len(text) >= shortestToken && tokenLike.MatchString(text) {
		b.Hide(secret.New(text))
	}
}

// learnMalformed takes every field for a password, but for the scheme, an IP address and the port after a host.
func (b *Bundle) learnMalformed(value string) {
	const mostFields = 32
	if _, rest, found := strings.Cut(value, "://"); found {
		value = rest
	}
	previous := ""
	b.Hide(secret.New(value))
	for range mostFields {
		end := strings.IndexAny(value+" ", ":@/,; \t")
		field := value[:end]
		if _, err := netip.ParseAddr(field); err != nil && !hostAndPort.MatchString(previous+":"+field) {
			// A password may have separators of its own, so the field may be only its start.
			b.Hide(secret.New(field))
			b.Hide(secret.New(value))
		}
		if end == len(value) {
			return
		}
		previous, value = field, value[end+1:]
	}
}
