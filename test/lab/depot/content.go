package depot

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
)

// Noise returns bytes that don't compress, the same for the same seed.
func Noise(seed byte, size int) []byte {
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(noise)
	return noise
}

// Gzip returns content, packed.
func Gzip(content []byte) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = w.Write(content)
	_ = w.Close()
	return packed.Bytes()
}

// Sum returns the SHA-256 of content, in hex.
func Sum(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }
