package depot

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// Release is a release image with the images that it names, by tag:
// release, ironic, ironic-agent and machine-os-images.
type Release map[string]Image

// Streams is what a release has beside its one stream from 4.22.
type Streams struct {
	Version string
	// Named are the stream files, by OS stream. OKD's one has no name.
	Named map[string][]byte
	// ISOs go into machine-os-images, by the start of their names there: coreos or coreos10.
	ISOs map[string][]byte
}

// NewRelease builds a release that holds stream, and says that its images are in repository.
func NewRelease(repository string, stream []byte, options Options) (Release, error) {
	return NewReleaseWith(repository, stream, options, Streams{Version: "4.20.0"})
}

// NewReleaseWith is NewRelease for one with several OS streams.
func NewReleaseWith(repository string, stream []byte, options Options, streams Streams) (Release, error) {
	architecture := options.architecture()
	machineOS := Files{"coreos/coreos-stream.json": stream}
	for prefix, iso := range streams.ISOs {
		machineOS["coreos/"+prefix+"-"+architecture+".iso"] = iso
	}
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
		"release-manifests/image-references":                         release.references(repository, streams.Version),
		"release-manifests/0000_50_installer_coreos-bootimages.yaml": bootImages(stream, streams.Named),
	})
	return release, nil
}

func (r Release) references(repository, version string) []byte {
	var tags []object
	for _, name := range slices.Sorted(maps.Keys(r)) {
		from := object{"kind": "DockerImage", "name": repository + "@" + r[name].Digest()}
		tags = append(tags, object{"name": name, "from": from})
	}
	return encode(object{
		"kind": "ImageStream", "apiVersion": "image.openshift.io/v1",
		"metadata": object{"name": version}, "spec": object{"tags": tags},
	})
}

func bootImages(stream []byte, named map[string][]byte) []byte {
	text := []byte(`apiVersion: v1
kind: ConfigMap
metadata:
  name: coreos-bootimages
  namespace: openshift-machine-config-operator
data:
  stream: |
    ` + strings.ReplaceAll(strings.TrimSpace(string(stream)), "\n", "\n    ") + "\n")
	if len(named) == 0 {
		return text
	}
	streams := object{}
	for name, stream := range named {
		streams[name] = json.RawMessage(stream)
	}
	return fmt.Appendf(text, "  streams: |\n    %s\n", encode(streams))
}

// BootstrapIgnition returns the least bootstrap.ign that names a release image.
func BootstrapIgnition(releaseImage string) []byte {
	script := "#!/usr/bin/env bash\nset -euo pipefail\n\nRELEASE_IMAGE=" + releaseImage + "\n"
	source := "data:text/plain;charset=utf-8;base64," + base64.StdEncoding.EncodeToString([]byte(script))
	return encode(object{
		"ignition": object{"version": "3.2.0"},
		"storage": object{"files": []object{{
			"path":     "/usr/local/bin/release-image-download.sh",
			"mode":     0o555,
			"contents": object{"source": source},
		}}},
	})
}
