// Package configedit adds to an install-config.yaml without disturbing what its owner wrote.
//
// Encoding a parsed document again would lose its layout and some of its comments. So the new text is inserted
// at the positions that the parser reports, and the result is parsed and compared with what was meant.
package configedit

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// Edit is what to add to a config. It never replaces a value that is set.
type Edit struct {
	// Add are new hosts. They go after the last one.
	Add []Host
	// Fill are hosts that the config has, found by name. Each gets those of its fields that the config lacks.
	Fill []Host
	// BMCCertificates is PEM text to append to bmcVerifyCA.
	BMCCertificates string
	// ProvisioningNetwork is the value for a config that has none.
	ProvisioningNetwork string
	// Template is the text to start from where the file is missing or empty.
	Template string
}

// Host is one entry of platform.baremetal.hosts. Empty fields aren't written.
type Host struct {
	Name    string
	Role    host.Role
	BootMAC string
	Hints   host.Hints
	// DiskChoices are written as comments in a new host, each a line to uncomment.
	DiskChoices []DiskChoice

	Address                        string
	Username                       string
	Password                       secret.String
	DisableCertificateVerification bool
}

// DiskChoice is a disk that the user may pick.
type DiskChoice struct {
	// Hints is empty for a disk that nothing is known to identify. Only its description is then written.
	Hints       host.Hints
	Description string
}

// Update makes the edit in the file as it is now, and reports whether that changed it.
// The file is replaced atomically, with mode 0600. After an error it is as it was.
func Update(path string, edit Edit) (changed bool, err error) {
	// Replacing a link would leave the file that it points to out of date.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	before, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	after, err := Apply(before, edit)
	if err != nil {
		return false, fmt.Errorf("%s was left as it is: %w", path, err)
	}
	if bytes.Equal(before, after) {
		return false, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return false, err
	}
	if err := secret.WriteFile(path, after); err != nil {
		return false, fmt.Errorf("write %s: %w", path, err)
	}
	return true, nil
}

// Check reports why a config can't be edited at all, so that a command can say so before its work.
func Check(text []byte) error {
	_, err := parse(text)
	return err
}

// IsEmpty reports whether a config has only comments, or nothing.
func IsEmpty(text []byte) bool {
	root, err := onlyDocument(text)
	return root == nil && err == nil
}

// Apply returns the config's text with the edit made.
func Apply(text []byte, edit Edit) ([]byte, error) {
	d, err := parse(text)
	if err != nil {
		return nil, err
	}
	if d.root == nil {
		return startConfig(text, edit)
	}
	if err := d.merge(d.root, d.meaning, edit.mapping().pruned()); err != nil {
		return nil, err
	}
	return d.result()
}

// startConfig keeps the comments of a file that has nothing else.
func startConfig(comments []byte, edit Edit) ([]byte, error) {
	if edit.Template == "" {
		return nil, errors.New("the config is missing or empty")
	}
	text := string(comments)
	if len(comments) > 0 && !bytes.HasSuffix(comments, []byte("\n")) {
		text += "\n"
	}
	text += edit.Template
	edit.Template = ""
	return Apply([]byte(text), edit)
}

func (e Edit) mapping() mapping {
	hosts := hostList{}
	for _, h := range e.Add {
		entry := append(h.mapping(), diskComments(h.DiskChoices)...)
		hosts.add = append(hosts.add, namedHost{h.Name, entry})
	}
	for _, h := range e.Fill {
		hosts.fill = append(hosts.fill, namedHost{h.Name, h.mapping()})
	}
	return mapping{{"platform", mapping{{"baremetal", mapping{
		{"provisioningNetwork", e.ProvisioningNetwork},
		{"hosts", hosts},
		{"bmcVerifyCA", moreLines(e.BMCCertificates)},
	}}}}}
}

func (h Host) mapping() mapping {
	return mapping{
		{"name", h.Name},
		{"role", string(h.Role)},
		{"bootMACAddress", h.BootMAC},
		{"bmc", mapping{
			{"address", h.Address},
			{"username", h.Username},
			{"password", h.Password.Reveal()},
			{"disableCertificateVerification", h.DisableCertificateVerification},
		}},
		{"rootDeviceHints", whole{hintsMapping(h.Hints)}},
	}.pruned()
}

func hintsMapping(h host.Hints) mapping {
	hints := mapping{
		{"deviceName", h.DeviceName},
		{"hctl", h.HCTL},
		{"model", h.Model},
		{"vendor", h.Vendor},
		{"serialNumber", h.SerialNumber},
		{"wwn", h.WWN},
		{"wwnWithExtension", h.WWNWithExtension},
		{"wwnVendorExtension", h.WWNVendorExtension},
		{"minSizeGigabytes", h.MinSizeGigabytes},
	}.pruned()
	if h.Rotational != nil {
		hints = append(hints, entry{"rotational", *h.Rotational})
	}
	return hints
}

func diskComments(choices []DiskChoice) mapping {
	if len(choices) == 0 {
		return nil
	}
	comments := mapping{{value: comment("Uncomment the one disk to overwrite:")}}
	for _, choice := range choices {
		line := "(no identifier is known) " + choice.Description
		if !choice.Hints.IsEmpty() {
			line = fmt.Sprintf("rootDeviceHints: {%s}  # %s", choice.Hints, choice.Description)
		}
		comments = append(comments, entry{value: comment(line)})
	}
	return comments
}
