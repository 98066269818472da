package release

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"go.yaml.in/yaml/v3"

	"github.com/metalstrap/metalstrap/internal/imagecache"
)

const (
	referencesFile = "/release-manifests/image-references"
	bootImagesFile = "/release-manifests/0000_50_installer_coreos-bootimages.yaml"

	agentTag     = "ironic-agent"
	ironicTag    = "ironic"
	machineOSTag = "machine-os-images"
)

func (f *Fetcher) readRelease(ctx context.Context, reference string) (found *catalog, err error) {
	err = f.registries.withImage(ctx, reference, func(image *remoteImage) error {
		var files map[string][]byte
		err := f.registries.retry(ctx, image.repository, func() (err error) {
			files, err = readFiles(image, referencesFile, bootImagesFile)
			return err
		})
		if err == nil {
			found, err = parseRelease(files, f.sources.architecture())
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("the release image: %w", err)
	}
	return found, nil
}

// readFiles reads layers from the top, where a release has its manifests, and stops when it has all names.
func readFiles(image v1.Image, names ...string) (map[string][]byte, error) {
	layers, err := image.Layers()
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, layer := range slices.Backward(layers) {
		if err := readLayer(layer, names, files); err != nil || len(files) == len(names) {
			return files, err
		}
	}
	return files, nil
}

func readLayer(layer v1.Layer, names []string, files map[string][]byte) error {
	content, err := layer.Uncompressed()
	if err != nil {
		return err
	}
	defer content.Close()
	for archive := tar.NewReader(content); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The layer's digest is checked only at its very end.
			_, err = io.Copy(io.Discard, content)
			return err
		} else if err != nil {
			return err
		}
		if name := path.Join("/", header.Name); slices.Contains(names, name) && files[name] == nil {
			if files[name], err = readText(archive); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
}

func parseRelease(files map[string][]byte, architecture string) (*catalog, error) {
	var references struct {
		Spec struct {
			Tags []struct {
				Name string
				From struct{ Name string }
			}
		}
	}
	if err := json.Unmarshal(files[referencesFile], &references); err != nil {
		return nil, imagecache.Lasting(fmt.Errorf("not an OpenShift or OKD release, as it has no readable %s", referencesFile))
	}
	found := &catalog{Images: map[string]string{}}
	for _, tag := range references.Spec.Tags {
		if !slices.Contains([]string{agentTag, ironicTag, machineOSTag}, tag.Name) {
			continue
		}
		if err := checkReference("its image "+tag.Name, tag.From.Name); err != nil {
			return nil, imagecache.Lasting(err)
		}
		found.Images[tag.Name] = tag.From.Name
	}
	if files[bootImagesFile] == nil {
		return found, nil
	}
	var configMap struct{ Data struct{ Stream string } }
	err := yaml.Unmarshal(files[bootImagesFile], &configMap)
	if err == nil {
		err = found.readStream([]byte(configMap.Data.Stream), architecture)
	}
	if err != nil {
		return nil, imagecache.Lasting(fmt.Errorf("its CoreOS stream: %w", err))
	}
	return found, nil
}
