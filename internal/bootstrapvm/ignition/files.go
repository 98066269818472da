package ignition

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/vincent-petithory/dataurl"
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
		decoded, err := dataurl.DecodeString(part.text("source"))
		if err != nil {
			return nil, fmt.Errorf("%s is fetched at boot, so it can't be checked; embed it", file.path())
		}
		var reader io.Reader = bytes.NewReader(decoded.Data)
		if part.text("compression") != "" {
			if reader, err = gzip.NewReader(reader); err != nil {
				return nil, fmt.Errorf("unpack %s: %w", file.path(), err)
			}
		}
		text, err := readLimited(reader)
		if err != nil {
			return nil, fmt.Errorf("unpack %s: %w", file.path(), err)
		}
		whole = append(whole, text...)
	}
	return whole, nil
}
