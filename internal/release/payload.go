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
	"strconv"
	"strings"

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
		// A release is named by its version.
		Metadata struct{ Name string }
		Spec     struct {
			Tags []struct {
				Name string
				From struct{ Name string }
			}
		}
	}
	if err := json.Unmarshal(files[referencesFile], &references); err != nil {
		return nil, imagecache.Permanent(fmt.Errorf("not an OpenShift or OKD release, as it has no readable %s",
			referencesFile))
	}
	found := &catalog{Images: map[string]string{}, ListsStreams: true}
	major, _, _ := strings.Cut(references.Metadata.Name, ".")
	found.Major, _ = strconv.Atoi(major)
	for _, tag := range references.Spec.Tags {
		if !slices.Contains([]string{agentTag, ironicTag, machineOSTag}, tag.Name) {
			continue
		}
		if err := checkReference("its image "+tag.Name, tag.From.Name); err != nil {
			return nil, imagecache.Permanent(err)
		}
		found.Images[tag.Name] = tag.From.Name
	}
	if files[bootImagesFile] == nil {
		return found, nil
	}
	if err := found.readBootImages(files[bootImagesFile], architecture); err != nil {
		return nil, imagecache.Permanent(fmt.Errorf("its CoreOS stream: %w", err))
	}
	return found, nil
}

// readBootImages reads the ConfigMap coreos-bootimages. From 4.22 it has all OS streams, by name, beside the one.
func (c *catalog) readBootImages(text []byte, architecture string) error {
	var configMap struct {
		Data struct{ Stream, Streams string }
	}
	if err := yaml.Unmarshal(text, &configMap); err != nil {
		return err
	}
	if configMap.Data.Streams == "" {
		return c.readStream([]byte(configMap.Data.Stream), architecture)
	}
	var streams map[string]json.RawMessage
	if err := json.Unmarshal([]byte(configMap.Data.Streams), &streams); err != nil {
		return err
	}
	c.Streams = map[string]images{}
	for name, text := range streams {
		var stream images
		if err := stream.readStream(text, architecture); err != nil {
			stream = images{Unusable: err.Error()}
		}
		c.Streams[name] = stream
	}
	return nil
}
