package guestimage

import (
	"archive/tar"
	"bytes"
	"embed"
	"encoding/json"
	"io/fs"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/metalstrap/metalstrap/test/lab/depot"
)

//go:embed agent/etc agent/opt/*.py agent/opt/*.dist-info
var agentFiles embed.FS

// AgentImage returns the agent's container image. It holds the agent's default
// settings and our install_coreos step. Its /usr is the live system's, which
// the agent's unit mounts under /mnt/coreos: unpacking Python is slow in an
// emulator, and so the image is inert on any other machine.
func AgentImage() (depot.Image, error) {
	layer, err := agentLayer()
	if err != nil {
		return depot.Image{}, err
	}
	image := depot.Image{MediaType: string(types.OCIManifestSchema1), Blobs: map[string][]byte{}}
	add := func(kind types.MediaType, blob []byte) v1.Descriptor {
		image.Blobs[digest(blob).String()] = blob
		return v1.Descriptor{MediaType: kind, Size: int64(len(blob)), Digest: digest(blob)}
	}
	config, err := json.Marshal(v1.ConfigFile{
		OS:           "linux",
		Architecture: "amd64",
		RootFS:       v1.RootFS{Type: "layers", DiffIDs: []v1.Hash{digest(layer)}},
		Config: v1.Config{
			Entrypoint: []string{"ironic-python-agent", "--config-dir", "/etc/ironic-python-agent"},
			Env:        []string{"PATH=/usr/sbin:/usr/bin", "PYTHONPATH=/opt"},
		},
	})
	if err != nil {
		return depot.Image{}, err
	}
	image.Manifest, err = json.Marshal(v1.Manifest{
		SchemaVersion: 2,
		MediaType:     types.OCIManifestSchema1,
		Config:        add(types.OCIConfigJSON, config),
		Layers:        []v1.Descriptor{add(types.OCILayer, depot.Gzip(layer))},
	})
	return image, err
}

func digest(blob []byte) v1.Hash { return v1.Hash{Algorithm: "sha256", Hex: depot.Sum(blob)} }

func agentLayer() ([]byte, error) {
	files, err := fs.Sub(agentFiles, "agent")
	if err != nil {
		return nil, err
	}
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	if err := archive.AddFS(files); err != nil {
		return nil, err
	}
	for _, name := range []string{"usr", "bin", "sbin", "lib", "lib64", "etc/ssl"} {
		link := &tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: "/mnt/coreos/" + name}
		if err := archive.WriteHeader(link); err != nil {
			return nil, err
		}
	}
	if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777}); err != nil {
		return nil, err
	}
	err = archive.Close()
	return layer.Bytes(), err
}
