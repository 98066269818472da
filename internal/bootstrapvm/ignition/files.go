package ignition

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/klauspost/compress/gzip"

	"github.com/metalstrap/metalstrap/internal/bootstrapign"
)

const (
	private    = 0o600
	public     = 0o644
	executable = 0o755
)

func (d document) write(path string, mode int, content []byte) {
	d.addFile(path, mode, map[string]any{"source": dataURL(content)})
}

func (d document) addFile(path string, mode int, contents map[string]any) {
	d.section("storage").add("files", map[string]any{"path": path, "mode": mode, "overwrite": true, "contents": contents})
}

func dataURL(content []byte) string {
	return "data:;base64," + base64.StdEncoding.EncodeToString(content)
}

func gzipped(content []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	// Writing to memory can't fail.
	_, _ = writer.Write(content)
	_ = writer.Close()
	return packed.Bytes()
}

// content is what Ignition would write to the file, which may be nil.
func content(file object) ([]byte, error) {
	var whole []byte
	for _, part := range append([]object{file.child("contents")}, file.list("append")...) {
		if part.text("source") == "" {
			continue
		}
		text, err := bootstrapign.Decode(part.text("source"), part.text("compression"))
		if errors.Is(err, bootstrapign.ErrNotEmbedded) {
			return nil, fmt.Errorf("%s is fetched at boot, so it can't be checked; embed it", file.path())
		} else if err != nil {
			return nil, fmt.Errorf("unpack %s: %w", file.path(), err)
		}
		whole = append(whole, text...)
	}
	return whole, nil
}
