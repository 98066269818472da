package installconfig

import (
	"cmp"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/metalstrap/metalstrap/internal/bootstrapign"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/textfile"
	"github.com/metalstrap/metalstrap/internal/yamldoc"
)

const bootstrapFile = "bootstrap.ign"

// SummaryFile stands in for bootstrap.ign in the bootstrap VM's install directory. Directory.Summary gives its text.
const SummaryFile = "bootstrap-summary.json"

// summary is what the daemon needs of bootstrap.ign. It holds no secret.
type summary struct {
	Hosts         []hostSummary `json:"hosts,omitempty"`
	FirstToExpire expiry        `json:"firstToExpire,omitzero"`
	// Certificates are the SHA-256 sums of the cluster's, if its root CA is among them.
	Certificates []string `json:"certificates,omitempty"`
}

type hostSummary struct {
	Name    string `json:"name"`
	BootMAC string `json:"bootMACAddress,omitempty"`
	HostMetadata
}

type expiry struct {
	File     string    `json:"file"`
	NotAfter time.Time `json:"notAfter"`
}

// bootstrapFacts are what the checks need of bootstrap.ign. All but the summary are empty in the VM, since what
// they show was checked before the VM was made.
type bootstrapFacts struct {
	summary
	problems Problems

	releaseImage string
	network      bootstrapign.StaticNetwork
	hostsFile    string
	manifests    []bootstrapign.HostManifest
	// original is the config that the file was made from, or nil if it keeps none.
	original      *Config
	passesOnBMCCA bool
}

// Summary returns the text of SummaryFile.
func (d *Directory) Summary() ([]byte, error) { return json.Marshal(d.bootstrap.summary) }

func (d *Directory) readBootstrap() {
	name, read := bootstrapFile, d.bootstrap.readIgnition
	if d.BootstrapIgnition == "" {
		name, read = SummaryFile, d.bootstrap.readSummary
	}
	if d.existing(name) == "" {
		return
	}
	if err := read(filepath.Join(d.Path, name)); err != nil {
		d.bootstrap.problems = problemAt(inFile(name), Error, BootstrapIgnitionUnreadable, "%v; %s", err, restore)
	}
}

func (b *bootstrapFacts) readSummary(path string) error {
	text, err := textfile.Read(path, maxBytes)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, &b.summary)
}

func (b *bootstrapFacts) readIgnition(path string) error {
	file, err := bootstrapign.Open(path)
	if err != nil {
		return err
	}
	// Whoever needs the release reports a file that names none. A site may fetch its /etc/hosts from a URL.
	b.releaseImage, _ = file.ReleaseImage()
	hostsFile, _ := file.Text("/etc/hosts")
	b.hostsFile = string(hostsFile)
	if text := file.InstallConfig(); text != nil {
		b.original, _ = Parse(text)
		b.passesOnBMCCA = file.Mentions("bmc-verify-ca")
	}
	if b.network, err = file.StaticNetwork(); err != nil {
		return err
	}
	certificates, err := file.Certificates()
	if err != nil {
		return err
	}
	b.addCertificates(certificates)
	return b.readHosts(file)
}

func (s *summary) addCertificates(certificates []bootstrapign.Certificate) {
	hasRoot := slices.ContainsFunc(certificates, func(c bootstrapign.Certificate) bool { return c.File == "root-ca.crt" })
	for _, c := range certificates {
		if s.FirstToExpire.File == "" || c.NotAfter.Before(s.FirstToExpire.NotAfter) {
			s.FirstToExpire = expiry{File: c.File, NotAfter: c.NotAfter}
		}
		if hasRoot {
			s.Certificates = append(s.Certificates, fingerprint(c.Certificate))
		}
	}
}

func fingerprint(certificate *x509.Certificate) string {
	return fmt.Sprintf("%x", sha256.Sum256(certificate.Raw))
}

func (b *bootstrapFacts) readHosts(file *bootstrapign.File) (err error) {
	if b.manifests, err = file.HostManifests(); err != nil {
		return err
	}
	// A file that `metalstrap ignition` wrote has lost the manifests of the hosts that we install, but has a summary.
	var earlier summary
	if text, _ := file.Text("/etc/metalstrap/" + SummaryFile); text != nil {
		if err := json.Unmarshal(text, &earlier); err != nil {
			return fmt.Errorf("%s: %w", SummaryFile, err)
		}
	}
	for _, m := range b.manifests {
		mac, _ := yamldoc.ParseMAC(m.Spec.BootMACAddress)
		metadata := HostMetadata{Labels: m.Metadata.Labels, Annotations: m.Metadata.Annotations}
		b.Hosts = append(b.Hosts, hostSummary{Name: m.Metadata.Name, BootMAC: mac, HostMetadata: metadata})
	}
	b.Hosts = append(b.Hosts, earlier.Hosts...)
	slices.SortStableFunc(b.Hosts, func(x, y hostSummary) int { return cmp.Compare(x.Name, y.Name) })
	b.Hosts = slices.CompactFunc(b.Hosts, func(x, y hostSummary) bool { return x.Name == y.Name })
	return nil
}

// applyTo adds to a config what only the manifests say.
func (s summary) applyTo(c *Config) {
	hosts := indexHosts(c)
	for _, summarized := range s.Hosts {
		h, found := hosts.find(summarized.Name, summarized.BootMAC)
		if _, taken := c.HostMetadata[h.Name]; !found || taken && h.Name != summarized.Name {
			continue
		}
		if c.HostMetadata == nil {
			c.HostMetadata = map[string]HostMetadata{}
		}
		c.HostMetadata[h.Name] = summarized.HostMetadata
	}
	for _, h := range c.Hosts {
		c.OSImageStream = cmp.Or(c.OSImageStream, c.HostMetadata[h.Name].Labels[OSStreamLabel])
	}
}

// hostIndex finds the host that a manifest is for.
type hostIndex struct{ byName, byMAC map[string]host.Host }

func indexHosts(c *Config) hostIndex {
	index := hostIndex{byName: map[string]host.Host{}, byMAC: map[string]host.Host{}}
	for _, h := range c.Hosts {
		index.byName[h.Name], index.byMAC[h.BootMAC] = h, h
	}
	delete(index.byMAC, "")
	return index
}

func (i hostIndex) find(name, mac string) (host.Host, bool) {
	if h, found := i.byName[name]; found {
		return h, true
	}
	h, found := i.byMAC[mac]
	return h, found
}
