package depot

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

// Image is a container image, or an index of them, in the OCI format.
type Image struct {
	MediaType string
	Manifest  []byte
	// Blobs holds all that the manifest leads to, by digest.
	Blobs map[string][]byte
}

// Files is one layer: contents by path.
type Files map[string][]byte

type object = map[string]any

// Digest is that of the manifest, as "sha256:...".
func (i Image) Digest() string { return "sha256:" + Sum(i.Manifest) }

// NewImage builds an image for x86_64 or aarch64. The same files give the same digest.
func NewImage(architecture string, layers ...Files) Image {
	var packed []Layer
	for _, files := range layers {
		packed = append(packed, NewLayer(files.tar()))
	}
	return NewImageOfLayers(architecture, packed...)
}

// Layer is a gzipped tar archive.
type Layer struct {
	Packed []byte
	// PlainSum is the SHA-256 of the archive before it was packed, in hex.
	PlainSum string
}

// NewLayer packs a tar archive.
func NewLayer(archive []byte) Layer { return Layer{Packed: Gzip(archive), PlainSum: Sum(archive)} }

// NewImageOfLayers is NewImage for layers that need more than plain files, such as links and modes.
func NewImageOfLayers(architecture string, layers ...Layer) Image {
	image := Image{MediaType: "application/vnd.oci.image.manifest.v1+json", Blobs: map[string][]byte{}}
	var descriptors []object
	var diffIDs []string
	for _, layer := range layers {
		diffIDs = append(diffIDs, "sha256:"+layer.PlainSum)
		descriptors = append(descriptors, image.add("application/vnd.oci.image.layer.v1.tar+gzip", layer.Packed))
	}
	config := platform(architecture)
	config["rootfs"] = object{"type": "layers", "diff_ids": diffIDs}
	image.Manifest = encode(object{
		"schemaVersion": 2,
		"mediaType":     image.MediaType,
		"config":        image.add("application/vnd.oci.image.config.v1+json", encode(config)),
		"layers":        descriptors,
	})
	return image
}

// NewIndex joins images, given by architecture, under one digest.
func NewIndex(images map[string]Image) Image {
	index := Image{MediaType: "application/vnd.oci.image.index.v1+json", Blobs: map[string][]byte{}}
	var descriptors []object
	for _, architecture := range slices.Sorted(maps.Keys(images)) {
		image := images[architecture]
		maps.Copy(index.Blobs, image.Blobs)
		descriptor := index.add(image.MediaType, image.Manifest)
		descriptor["platform"] = platform(architecture)
		descriptors = append(descriptors, descriptor)
	}
	index.Manifest = encode(object{"schemaVersion": 2, "mediaType": index.MediaType, "manifests": descriptors})
	return index
}

func (i Image) add(mediaType string, blob []byte) (descriptor object) {
	digest := "sha256:" + Sum(blob)
	i.Blobs[digest] = blob
	return object{"mediaType": mediaType, "digest": digest, "size": len(blob)}
}

func platform(architecture string) object {
	goNames := map[string]string{"x86_64": "amd64", "aarch64": "arm64"}
	return object{"os": "linux", "architecture": goNames[architecture]}
}

func (f Files) tar() []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		_ = w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(f[name]))})
		_, _ = w.Write(f[name])
	}
	_ = w.Close()
	return archive.Bytes()
}

func encode(value object) []byte {
	text, _ := json.Marshal(value)
	return text
}
