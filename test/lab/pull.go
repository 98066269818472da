package lab

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
)

// pull fetches and checks every byte of the agent's image, as podman would.
func (l *live) pull(ctx context.Context) error {
	// podman takes no IPv6 literal, and no capitals in a repository's name.
	byDigest := regexp.MustCompile(`^([A-Za-z0-9.-]+(?::\d+)?)/([a-z0-9._/-]+)@(sha256:[0-9a-f]{64})$`)
	reference := byDigest.FindStringSubmatch(l.container.image)
	if reference == nil {
		return fmt.Errorf("%q is not a reference by digest", l.container.image)
	}
	registry := "https://" + reference[1] + "/v2/"
	if strings.Contains(l.container.unit, " --tls-verify=false ") {
		registry = "http://" + reference[1] + "/v2/"
	}
	if err := l.download(ctx, registry, nil, func(io.Reader) error { return nil }); err != nil {
		return err
	}

	var text bytes.Buffer
	repository := registry + reference[2]
	if err := l.pullPart(ctx, repository+"/manifests/", reference[3], &text); err != nil {
		return err
	}
	type descriptor struct{ Digest string }
	var manifest struct {
		Config descriptor
		Layers []descriptor
	}
	if err := json.Unmarshal(text.Bytes(), &manifest); err != nil {
		return err
	}
	for _, blob := range append(manifest.Layers, manifest.Config) {
		if err := l.pullPart(ctx, repository+"/blobs/", blob.Digest, io.Discard); err != nil {
			return err
		}
	}
	return nil
}

func (l *live) pullPart(ctx context.Context, folder, digest string, into io.Writer) error {
	accept := http.Header{"Accept": {
		"application/vnd.oci.image.manifest.v1+json", "application/vnd.docker.distribution.manifest.v2+json",
	}}
	return l.download(ctx, folder+digest, accept, func(body io.Reader) error {
		hash := sha256.New()
		if _, err := io.Copy(io.MultiWriter(hash, into), body); err != nil {
			return err
		}
		if got := fmt.Sprintf("sha256:%x", hash.Sum(nil)); got != digest {
			return fmt.Errorf("asked for %s, and got %s", digest, got)
		}
		return nil
	})
}
