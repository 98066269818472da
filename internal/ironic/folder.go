package ironic

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/template"
	"unicode"

	"golang.org/x/crypto/bcrypt"

	"github.com/metalstrap/metalstrap/internal/secret"
)

//go:embed ironic.conf.tmpl
var configTemplate string

// Names in Ironic's folder.
const (
	configFile   = "ironic.conf"
	databaseFile = "ironic.sqlite"
	// schemaMark is made once the database's schema is whole, and names the install that it is for.
	schemaMark = "schema-created"
	bmcCAFile  = "bmc-ca.crt"
	// unusedBootFile is what Ironic copies for a PXE boot. Hosts follow the daemon's own iPXE scripts instead.
	unusedBootFile = "boot/unused"
)

// CheckStateDir refuses a path that Ironic's config, URLs or podman's volumes can't hold.
func CheckStateDir(dir string) error {
	if strings.ContainsAny(dir, "$?#:,") || strings.ContainsFunc(dir, unicode.IsControl) {
		return fmt.Errorf("Ironic can't work in %q, as the path has one of $ ? # : , or a control character; "+
			"choose another --state-dir", dir)
	}
	return nil
}

func (s *Service) path(name string) string { return filepath.Join(s.settings.Dir, name) }

func (s *Service) writeFolder() error {
	// The password is long and random, so a costly hash would only slow every request.
	hash, err := bcrypt.GenerateFromPassword([]byte(s.endpoint.Password.Reveal()), bcrypt.MinCost)
	if err != nil {
		return err
	}
	config, err := s.renderConfig()
	for _, dir := range []string{s.path("tmp"), s.path("boot/tftp"), s.settings.AgentLogs} {
		err = errors.Join(err, os.MkdirAll(dir, 0o700))
	}
	for name, content := range map[string][]byte{
		configFile:     config,
		"htpasswd":     fmt.Appendf(nil, "%s:%s\n", s.endpoint.Username, hash),
		bmcCAFile:      []byte(s.settings.BMCCA),
		unusedBootFile: []byte(standIn()),
	} {
		err = errors.Join(err, secret.WriteFile(s.path(name), content))
	}
	return err
}

func (s *Service) renderConfig() ([]byte, error) {
	var config bytes.Buffer
	err := template.Must(template.New(configFile).Parse(configTemplate)).Execute(&config, map[string]any{
		"Dir":       s.settings.Dir,
		"AgentLogs": s.settings.AgentLogs,
		"Port":      s.endpoint.URL.Port(),
		"PublicURL": s.settings.PublicURL,
		"MediaURL":  s.settings.MediaURL,
		"IPMI":      s.launcher.HasIPMITool,
		"DellPower": !s.lacksDellPower,
	})
	return config.Bytes(), err
}

func (s *Service) hasDatabase() bool {
	mark, _ := os.ReadFile(s.path(schemaMark))
	database, err := os.Stat(s.path(databaseFile))
	return string(mark) == s.settings.InstallID && err == nil && database.Size() > 0
}

// emptyDatabase makes the file itself, so that it and SQLite's companions are private.
func (s *Service) emptyDatabase() error {
	var err error
	for _, name := range []string{schemaMark, databaseFile, databaseFile + "-wal", databaseFile + "-shm"} {
		err = errors.Join(err, os.RemoveAll(s.path(name)))
	}
	return errors.Join(err, os.WriteFile(s.path(databaseFile), nil, 0o600))
}

// Localize points boot at the files in this Ironic's own folder.
func (s *Service) Localize(boot Boot) Boot {
	boot.Kernel = "file://" + s.path(unusedBootFile)
	boot.Initramfs = boot.Kernel
	if s.settings.BMCCA != "" {
		boot.BMCCAFile = s.path(bmcCAFile)
	}
	return boot
}
