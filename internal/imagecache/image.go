// Package imagecache keeps verified images on disk, keyed by their SHA-256.
package imagecache

// File is a verified file in the cache.
type File struct {
	Path   string
	SHA256 string
	Size   int64
}

// Container is a verified container image in the cache, for one architecture.
type Container struct {
	// Digest is that of the manifest, as "sha256:...".
	Digest    string
	MediaType string
	// Blobs holds the manifest, the config and the layers, by digest.
	Blobs map[string]File
}

// Progress says how far one image has come.
type Progress struct {
	Name       string `json:"name"`
	SHA256     string `json:"sha256"`
	URL        string `json:"url"`
	Bytes      int64  `json:"bytes"`
	TotalBytes int64  `json:"totalBytes"`
}
