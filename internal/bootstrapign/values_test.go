package bootstrapign

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/metalstrap/metalstrap/test/lab/depot"
)

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "bootstrap.ign")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTheReleaseInEachEncodingOfItsScript(t *testing.T) {
	packed := base64.StdEncoding.EncodeToString(depot.Gzip([]byte("#RELEASE_IMAGE=old\r\n" +
		"export RELEASE_IMAGE='r.test/a:1'\r\n")))
	for _, contents := range []string{
		`{"source": "data:,RELEASE_IMAGE%3Dr.test%2Fa%3A1%0A"}`,
		`{"source": "data:;base64,` + packed + `", "compression": "gzip"}`,
	} {
		got, err := ReleaseImage(write(t,
			fmt.Sprintf(`{"storage": {"files": [{"path": "/etc/motd"}, {"path": %q, "contents": %s}]}}`, downloadScript,
				contents)))
		if got != "r.test/a:1" {
			t.Errorf("%s gives %q, %v", contents, got, err)
		}
	}
}

func TestProvisioningMAC(t *testing.T) {
	for unit, want := range map[string]string{
		`[Service]\nEnvironment=\"PROVISIONING_MAC=52:54:00:AB:00:01\"\n`: "52:54:00:ab:00:01",
		`[Service]\nEnvironment=\"PROVISIONING_MAC=\"\n`:                  "",
		`# Environment=PROVISIONING_MAC=52:54:00:ab:00:01\n`:              "",
	} {
		got, err := ProvisioningMAC(write(t, `{"systemd": {"units": [{"name": "a.service"}, {"contents": "`+unit+`"}]}}`))
		if got != want || err != nil {
			t.Errorf("%s: got %q, %v", unit, got, err)
		}
	}
}

func TestBothValuesAreFoundHoweverTheFileWasSaved(t *testing.T) {
	const text = `{"systemd": {"units": [{"contents": "Environment=PROVISIONING_MAC=52:54:00:ab:00:01"}]},
		"storage": {"files": [{"path": "` + downloadScript + `",
		"contents": {"source": "data:,RELEASE_IMAGE%3Dr.test%2Fa%3A1"}}]}}`
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"saved by Notepad":              "\ufeff" + text,
		"saved by PowerShell":           wide,
		"as large as one with a binary": text + strings.Repeat(" ", 17<<20),
	} {
		path := write(t, text)
		if got, err := ReleaseImage(path); got != "r.test/a:1" {
			t.Errorf("%s: the release is %q, %v", name, got, err)
		}
		if got, err := ProvisioningMAC(path); got != "52:54:00:ab:00:01" {
			t.Errorf("%s: the MAC is %q, %v", name, got, err)
		}
	}
}

func FuzzValues(f *testing.F) {
	f.Add(string(depot.BootstrapIgnition("r.test/a:1")))
	f.Fuzz(func(t *testing.T, text string) {
		path := write(t, text)
		if reference, err := ReleaseImage(path); (reference == "") == (err == nil) {
			t.Errorf("got %q, %v", reference, err)
		}
		_, _ = ProvisioningMAC(path)
	})
}
