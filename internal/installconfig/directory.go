package installconfig

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/textfile"
)

// MetadataInvalid is a metadata.json that is damaged, or is another cluster's.
const MetadataInvalid finding.Cause = "metadata-invalid"

// Directory is what openshift-install leaves in its --dir.
type Directory struct {
	Path       string
	ConfigPath string
	ConfigText secret.String
	Config     *Config
	Problems   Problems
	// InfraID is from metadata.json, or else the cluster's name.
	InfraID string
	// Kubeconfig and BootstrapIgnition are paths, empty where the file is absent.
	Kubeconfig        string
	BootstrapIgnition string

	options   []Option
	places    places
	bootstrap bootstrapFacts
	// ignoreGenerated hides every file but the config.
	ignoreGenerated bool
}

// Load reads the install directory. configPath, if not empty, is used in place of its install-config.yaml.
// The error is for a config that can't be read at all; mistakes in it are in Problems.
func Load(dir, configPath string, options ...Option) (*Directory, error) {
	d := &Directory{Path: dir, ConfigPath: cmp.Or(configPath, filepath.Join(dir, "install-config.yaml")), options: options}
	if info, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("open the install directory: %w", err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is a file, and --dir takes the install directory; name a config with --install-config",
			dir)
	}
	text, err := textfile.Read(d.ConfigPath, maxBytes)
	if errors.Is(err, fs.ErrNotExist) && configPath == "" {
		return nil, fmt.Errorf("%s does not exist; openshift-install consumes it, so put your copy back, "+
			"or name it with --install-config", d.ConfigPath)
	} else if err != nil {
		return nil, fmt.Errorf("read the install config %s: %w", d.ConfigPath, err)
	}
	d.ConfigText = secret.New(string(text))
	r, problems := parse(text, options)
	d.Config, d.places, d.Problems = r.Config, r.places, problems
	d.ignoreGenerated = r.ignoreGenerated
	d.Kubeconfig, d.BootstrapIgnition = d.existing("auth/kubeconfig"), d.existing(bootstrapFile)
	if err := d.readMetadata(); err != nil {
		d.Problems = append(d.Problems, problemAt(inFile("metadata.json"), Error, MetadataInvalid, "%v", err)...)
	}
	d.readBootstrap()
	d.bootstrap.applyTo(d.Config)
	return d, nil
}

// Parse reads a corrected config as the directory's own was read: with its options, and with what only
// bootstrap.ign says.
func (d *Directory) Parse(text []byte, options ...Option) (*Config, Problems) {
	config, problems := Parse(text, slices.Concat(d.options, options)...)
	d.bootstrap.applyTo(config)
	return config, problems
}

func (d *Directory) existing(name string) string {
	path := filepath.Join(d.Path, name)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) || d.ignoreGenerated {
		return ""
	}
	return path
}

func (d *Directory) readMetadata() error {
	d.InfraID = d.Config.ClusterName
	text, err := textfile.Read(filepath.Join(d.Path, "metadata.json"), maxBytes)
	if errors.Is(err, fs.ErrNotExist) || d.ignoreGenerated {
		return nil
	} else if err != nil {
		return err
	}
	var metadata struct {
		ClusterName string `json:"clusterName"`
		InfraID     string `json:"infraID"`
	}
	if json.Unmarshal(text, &metadata) != nil || !isDNSName(metadata.InfraID) {
		return errors.New("is not JSON with a valid infraID; " + restore)
	}
	d.InfraID = metadata.InfraID
	if metadata.ClusterName != "" && d.Config.ClusterName != "" && metadata.ClusterName != d.Config.ClusterName {
		return fmt.Errorf("is for the cluster %q, but the config is for %q; "+
			"use the config that this directory was made from", metadata.ClusterName, d.Config.ClusterName)
	}
	return nil
}
