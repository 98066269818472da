package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

// build returns the files of a bundle, and fails if any holds a canary.
func build(t testing.TB, add func(*Bundle)) map[string]string {
	t.Helper()
	var archive bytes.Buffer
	b := New(&archive)
	add(b)
	must.Succeed(t, b.Close())
	plain, err := gzip.NewReader(&archive)
	must.Succeed(t, err)
	files := map[string]string{}
	for members := tar.NewReader(plain); ; {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		must.Succeed(t, err)
		text, err := io.ReadAll(members)
		must.Succeed(t, err)
		name, inside := strings.CutPrefix(header.Name, folder+"/")
		if !inside {
			t.Errorf("%s is outside the bundle's folder", name)
		}
		for line := range strings.Lines(name + "\n" + string(text)) {
			if strings.Contains(line, "CANARY") {
				t.Errorf("%s leaks: %s", name, line)
			}
		}
		files[name] = string(text)
	}
}

func TestUnknownSecretsAreMaskedByTheirShape(t *testing.T) {
	for line, want := range map[string]string{
		`{"agent_token": "CANARY \" x", "uuid": "7"}`:            `{"agent_token": [redacted], "uuid": "7"}`,
		`{'redfish_password': 'CANARY x', 'port': 1}`:            `{'redfish_password': [redacted], 'port': 1}`,
		`body "{\"Password\":\"CANARY x\"}" sent`:                `body "{\"Password\":[redacted]`,
		`BOOT ipa-agent-token=CANARY quiet`:                      `BOOT ipa-agent-token=[redacted] quiet`,
		`X-Auth-Token: CANARY`:                                   `X-Auth-Token: [redacted]`,
		`Authorization: Basic CANARY`:                            `Authorization: [redacted]`,
		`via http://me:CAN@CANARY@proxy:3128/ failed`:            `via http://[redacted]@proxy:3128/ failed`,
		`GET /live.iso?X-Amz-Signature=CANARY&part=1`:            `GET /live.iso?X-Amz-Signature=[redacted]&part=1`,
		`args {'ignition': {'files': 'CANARY'}}`:                 `args {'ignition': [redacted]`,
		`Will use ignition {'storage': 'data:,CANARY'}`:          `Will use ignition [redacted]`,
		`source data:text/plain;base64,CANARY== written`:         `source data:text/plain;base64,[redacted] written`,
		`GET /hosts/0123456789abcdef0123456789abcdef/v1`:         `GET /hosts/[redacted]/v1`,
		"-----BEGIN EC PRIVATE KEY-----\nCANARY\nand then a cut": `[redacted]`,

		`http://cdn/CANARY/scos.iso?e=CANARY.`:                  `http://cdn/[redacted]/scos.iso?[redacted].`,
		`Get "http://mirror.test/api/CANARY": EOF`:              `Get "http://mirror.test/[redacted]": EOF`,
		`HTTPS_PROXY=proxy.test:3128:me:CANARY x`:               `HTTPS_PROXY=proxy.test:3128:[redacted] x`,
		`"http://p:80:me:CANARY": invalid port ":80:me:CANARY"`: `"http://p:80:[redacted]": invalid port [redacted]`,

		`GET https://192.0.2.9/redfish/v1/Systems/1 and http://192.0.2.5:6180.`: "",
		`GET http://127.0.0.1:6385/v1/ports?node=7`:                             "",
		`the BMC refused the password: check bmc.password`:                      "",
		`pulling docker://mirror:5000/agent@sha256:abc`:                         "",
	} {
		if want == "" {
			want = line
		}
		if got := build(t, func(b *Bundle) { b.AddText("log", line) })["log"]; got != want {
			t.Errorf("%s became %s, want %s", line, got, want)
		}
	}
}

func TestJSONStaysJSONWhateverThePassword(t *testing.T) {
	files := build(t, func(b *Bundle) {
		b.known.Add(secret.New("1234"), secret.New("name"), secret.New("CANARY\x01<"))
		b.AddJSON("status.json", map[string]any{"bytes": 912345, "name": "said CANARY\x01<"})
	})
	var got struct {
		Bytes int
		Name  string
	}
	err := json.Unmarshal([]byte(files["status.json"]), &got)
	if err != nil || got.Bytes != 912345 || got.Name != "said [redacted]" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func pack(t *testing.T, members map[string]string) string {
	var archive bytes.Buffer
	packer := gzip.NewWriter(&archive)
	files := tar.NewWriter(packer)
	for name, content := range members {
		must.Succeed(t, files.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		_, err := io.WriteString(files, content)
		must.Succeed(t, err)
	}
	must.Succeed(t, errors.Join(files.Close(), packer.Close()))
	return archive.String()
}

func onDisk(t *testing.T, content string) string {
	file := filepath.Join(t.TempDir(), "file")
	must.Succeed(t, os.WriteFile(file, []byte(content), 0o600))
	return file
}

func TestAgentLogsAreUnpackedAndMasked(t *testing.T) {
	inner := pack(t, map[string]string{"deep": "deep CANARY"})
	outer := pack(t, map[string]string{
		"journal": "login with CANARY\n", "more.tar.gz": inner, "disguised": inner,
		"../../../escape": "text", "CANARY.txt": "named", "core": "\x00CANARY",
	})
	files := build(t, func(b *Bundle) {
		b.Hide(secret.New("CANARY"))
		b.AddArchive("m0.tar.gz", onDisk(t, outer))
		b.AddArchive("torn.tar.gz", onDisk(t, outer[:20]))
	})
	for name, want := range map[string]string{
		"m0/journal": "login with [redacted]\n", "m0/more/deep": "deep [redacted]", "m0/escape": "text",
	} {
		if files[name] != want {
			t.Errorf("%s holds %q, want %q", name, files[name], want)
		}
	}
	must.Contain(t, files["contents.txt"],
		`"m0/disguised" is left out: it is not text`, `"m0/core" is left out`, `"torn.tar.gz" is left out`)
}

func TestLongLogKeepsItsEndInWholeLines(t *testing.T) {
	const tail = "CANARY\nwhole line\n"
	log := "password=" + tail + strings.Repeat(" ", largestFile-len(tail))
	got := build(t, func(b *Bundle) { b.AddLog("log", onDisk(t, log)) })["log"]
	if !strings.HasPrefix(got, "whole line\n") {
		t.Errorf("the log starts with %.40q", got)
	}
}
