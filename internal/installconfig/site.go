package installconfig

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/metalstrap/metalstrap/internal/certs"
	"github.com/metalstrap/metalstrap/internal/secret"
)

var repository = regexp.MustCompile(`^(\*\.)?([A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\])(:\d+)?(/[\w.-]+)*$`)

// readSite reads how the site is reached and trusted.
func (r *reader) readSite(top section) {
	r.PullSecret = readPullSecret(top.Get("pullSecret"))
	r.FIPS = top.Get("fips").Bool()
	r.SSHKeys = readSSHKeys(top.Get("sshKey"), r.FIPS)
	r.Proxy = readProxy(top.Get("proxy"))
	r.TrustBundle = readCertificates(top.Get("additionalTrustBundle"))

	sources, old := top.Get("imageDigestSources"), top.Get("imageContentSources")
	current, deprecated := sources.List(), old.List()
	if len(current) > 0 && len(deprecated) > 0 {
		old.Errorf("cannot be set together with imageDigestSources; move its entries there")
	} else if len(deprecated) > 0 {
		old.Warnf("deprecated; write imageDigestSources")
	}
	for _, item := range slices.Concat(current, deprecated) {
		r.Mirrors = append(r.Mirrors, readMirror(item))
	}
}

func readPullSecret(f field) secret.String {
	text := f.Require(`the registry credentials, as '{"auths": {...}}'`).Text()
	var content struct {
		Auths map[string]map[string]any `json:"auths"`
	}
	if json.Unmarshal([]byte(text), &content) != nil || content.Auths == nil {
		f.Errorf(`is not JSON with an "auths" object; paste the whole pull secret between single quotes`)
	}
	return secret.New(text)
}

func readSSHKeys(f field, fips bool) []string {
	var keys []string
	for line := range strings.Lines(f.Text()) {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
		switch {
		case strings.Contains(line, "PRIVATE KEY"):
			f.Errorf("holds a private key; give the public one, from the .pub file")
			return nil
		case err != nil:
			f.Errorf("key %d is not an SSH public key; paste the whole .pub file, one key a line", len(keys)+1)
			return nil
		case fips && key.Type() != ssh.KeyAlgoRSA && !strings.HasPrefix(key.Type(), "ecdsa-"):
			f.Errorf("a key of type %s cannot be used with fips; use RSA or ECDSA", key.Type())
		}
		keys = append(keys, line)
	}
	return keys
}

func readProxy(f field) Proxy {
	s := closedSection(f, "httpProxy", "httpsProxy", "noProxy")
	proxy := Proxy{
		HTTP:  readProxyURL(s.Get("httpProxy"), "http"),
		HTTPS: readProxyURL(s.Get("httpsProxy"), "http", "https"),
	}
	if slices.ContainsFunc(s.keys, s.Has) && !s.Get("httpProxy").IsSet() && !s.Get("httpsProxy").IsSet() {
		s.Get("httpProxy").Errorf("missing; give httpProxy or httpsProxy, or remove proxy")
	}
	noProxy := s.Get("noProxy")
	proxy.NoProxy = noProxy.Text()
	if proxy.NoProxy == "" || proxy.NoProxy == "*" {
		return proxy
	}
	for i, entry := range strings.Split(proxy.NoProxy, ",") {
		_, notIP := netip.ParseAddr(entry)
		_, notCIDR := netip.ParsePrefix(entry)
		if notIP != nil && notCIDR != nil && !isDomain(strings.ToLower(strings.TrimPrefix(entry, "."))) {
			noProxy.Errorf("entry %d is not an IP address, a network or a domain; "+
				"separate them by commas with no spaces, and write .example.com for subdomains", i+1)
		}
	}
	return proxy
}

func readProxyURL(f field, schemes ...string) secret.String {
	if f.Text() == "" {
		return secret.String{}
	}
	if u, err := url.Parse(f.Text()); err != nil || u.Hostname() == "" || !slices.Contains(schemes, u.Scheme) {
		f.Errorf("is not an %s URL such as http://proxy.example.com:3128; percent-encode any punctuation in its password",
			strings.Join(schemes, " or "))
	}
	return secret.New(f.Text())
}

// readCertificates returns the certificates alone: the bundle goes into boot images, and a key pasted with it must not.
func readCertificates(f field) string {
	var bundle []byte
	count := 0
	for block, rest := pem.Decode([]byte(f.Text())); block != nil; block, rest = pem.Decode(rest) {
		count++
		if block.Type != "CERTIFICATE" {
			f.Errorf("PEM block %d is not a certificate; remove it, above all if it is a private key", count)
			return ""
		}
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			f.Errorf("certificate %d cannot be read (%v); paste it again", count, err)
		}
		bundle = append(bundle, pem.EncodeToMemory(block)...)
	}
	if f.Text() != "" && count < max(1, strings.Count(f.Text(), "-----BEGIN")) {
		f.Errorf("is not whole PEM certificates; write | after the key, and indent all their lines alike below it")
	}
	return string(bundle)
}

// warnOfHiddenRoots catches a bundle that our own checks of the BMCs accept, and that Ironic then doesn't.
func warnOfHiddenRoots(f field, roots []*x509.Certificate) {
	for i, root := range roots {
		hides := func(earlier *x509.Certificate) bool { return !earlier.Equal(root) && certs.Hides(earlier, root) }
		if first := slices.IndexFunc(roots[:i], hides); first >= 0 {
			f.Warnf("certificates %d and %d have the same subject, %q, and Ironic tries only the first. Give each BMC "+
				"a certificate with its own name, or set disableCertificateVerification for the others",
				first+1, i+1, root.Subject)
			return
		}
	}
}

func readMirror(f field) Mirror {
	s := openSection(f, "source", "mirrors", "sourcePolicy")
	mirror := Mirror{Source: readRepository(s.Get("source"))}
	for _, item := range s.Get("mirrors").List() {
		mirror.Mirrors = append(mirror.Mirrors, readRepository(item))
	}
	policy := s.Get("sourcePolicy")
	mirror.NeverContactSource = policy.Choice("NeverContactSource", "AllowContactingSource") == "NeverContactSource"
	if policy.IsSet() && len(mirror.Mirrors) == 0 {
		policy.Errorf("needs at least one entry in mirrors")
	}
	return mirror
}

func readRepository(f field) string {
	const want = "a repository such as registry.example.com:5000/ocp/release, with no scheme, tag or digest"
	name := f.Require(want).Matching(want, repository.MatchString)
	if _, path, _ := strings.Cut(name, "/"); path != strings.ToLower(path) {
		f.Warnf("%s matches no image, since repositories are in lower case; is it left over from a template?", name)
	}
	return name
}
