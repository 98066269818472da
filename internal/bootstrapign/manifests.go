package bootstrapign

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"
)

// HostManifest is a BareMetalHost that openshift-install wrote, with whatever the user has made of it since.
type HostManifest struct {
	// File is the manifest's path in the VM.
	File     string `yaml:"-"`
	Metadata struct {
		Name                string
		Labels, Annotations map[string]string
	}
	Spec struct {
		BootMACAddress  string `yaml:"bootMACAddress"`
		BootMode        string `yaml:"bootMode"`
		BMC             struct{ Address string }
		RootDeviceHints map[string]string     `yaml:"rootDeviceHints"`
		UserData        struct{ Name string } `yaml:"userData"`
		NetworkDataName string                `yaml:"preprovisioningNetworkDataName"`
		// Rest has the other fields.
		Rest map[string]any `yaml:",inline"`
	}
}

// IsControlPlane reports whether the installer meant the host for the control plane.
func (m HostManifest) IsControlPlane() bool {
	return m.Metadata.Labels["installer.openshift.io/role"] == "control-plane"
}

func (f *File) manifests() []entry {
	return f.entries("/opt/openshift/openshift/*", "/opt/openshift/manifests/*")
}

// HostManifests returns the BareMetalHosts that the bootstrap would give the cluster.
func (f *File) HostManifests() ([]HostManifest, error) {
	var found []HostManifest
	for _, e := range f.manifests() {
		text, err := e.text()
		if err != nil {
			return nil, err
		}
		if !bytes.Contains(text, []byte("BareMetalHost")) {
			continue
		}
		hosts, err := readHosts(text)
		if err != nil {
			return nil, fmt.Errorf("%s speaks of a BareMetalHost, and can't be read as one", e.Path)
		}
		for _, manifest := range hosts {
			manifest.File = e.Path
			found = append(found, manifest)
		}
	}
	return found, nil
}

// readHosts takes the hosts from a file that may have several documents, each an object or a list of them.
func readHosts(text []byte) ([]HostManifest, error) {
	var hosts []HostManifest
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return hosts, nil
		} else if err != nil {
			return nil, err
		}
		var list struct{ Items []yaml.Node }
		if err := document.Decode(&list); err != nil {
			return nil, err
		}
		for _, object := range append(list.Items, document) {
			var header struct{ Kind string }
			if object.Decode(&header) != nil || header.Kind != "BareMetalHost" {
				continue
			}
			var manifest HostManifest
			if err := object.Decode(&manifest); err != nil {
				return nil, err
			}
			hosts = append(hosts, manifest)
		}
	}
}

// Mentions reports whether any of the cluster's manifests holds the text.
func (f *File) Mentions(text string) bool {
	return slices.ContainsFunc(f.manifests(), func(e entry) bool {
		manifest, _ := e.text()
		return bytes.Contains(manifest, []byte(text))
	})
}

// InstallConfig returns the copy of install-config.yaml that openshift-install keeps for the cluster, or nil.
// It has the installer's defaults filled in, and no pull secret.
func (f *File) InstallConfig() []byte {
	text, _ := f.Text("/opt/openshift/manifests/cluster-config.yaml")
	var configMap struct{ Data map[string]string }
	if yaml.Unmarshal(text, &configMap) != nil || configMap.Data["install-config"] == "" {
		return nil
	}
	return []byte(configMap.Data["install-config"])
}
