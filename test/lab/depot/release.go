package depot

import (
	"encoding/base64"
	"maps"
	"os"
	"slices"
	"strings"
)

// Release is a release image with the images that it names, by tag:
// release, ironic, ironic-agent and machine-os-images.
type Release map[string]Image

// NewRelease builds a release that holds stream, and says that its images are in repository.
func NewRelease(repository string, stream []byte, options Options) (Release, error) {
	architecture := options.architecture()
	machineOS := Files{"coreos/coreos-stream.json": stream}
	if options.ISOInRelease {
		iso, err := os.ReadFile(options.ISO)
		if err != nil {
			return nil, err
		}
		machineOS["coreos/coreos-"+architecture+".iso"] = iso
	}
	base := Files{"etc/os-release": []byte("ID=lab\n")}
	release := Release{
		"ironic":            NewImage(architecture, base, Files{"usr/bin/ironic": Noise(1, 1<<10)}),
		"ironic-agent":      NewImage(architecture, base, Files{"usr/bin/ironic-python-agent": Noise(2, 256<<10)}),
		"machine-os-images": NewImage(architecture, base, machineOS, Files{"bin/copy-iso": nil}),
	}
	if options.ironic != nil {
		release["ironic"] = *options.ironic
	}
	release["release"] = NewImage(architecture, base, Files{
		"release-manifests/image-references":                         release.references(repository),
		"release-manifests/0000_50_installer_coreos-bootimages.yaml": bootImages(stream),
	})
	return release, nil
}

func (r Release) references(repository string) []byte {
	var tags []object
	for _, name := range slices.Sorted(maps.Keys(r)) {
		tags = append(tags, object{"name": name, "from": object{"kind": "DockerImage", "name": repository + "@" + r[name].Digest()}})
	}
	return encode(object{"kind": "ImageStream", "apiVersion": "image.openshift.io/v1", "spec": object{"tags": tags}})
}

func bootImages(stream []byte) []byte {
	return []byte(`apiVersion: v1
kind: ConfigMap
metadata:
  name: coreos-bootimages
  namespace: openshift-machine-config-operator
data:
  stream: |
    ` + strings.ReplaceAll(strings.TrimSpace(string(stream)), "\n", "\n    ") + "\n")
}

// BootstrapIgnition returns the least bootstrap.ign that names a release image.
func BootstrapIgnition(releaseImage string) []byte {
	script := "#!/usr/bin/env bash\nset -euo pipefail\n\nRELEASE_IMAGE=" + releaseImage + "\n"
	return encode(object{
		"ignition": object{"version": "3.2.0"},
		"storage": object{"files": []object{{
			"path":     "/usr/local/bin/release-image-download.sh",
			"mode":     0o555,
			"contents": object{"source": "data:text/plain;charset=utf-8;base64," + base64.StdEncoding.EncodeToString([]byte(script))},
		}}},
	})
}
