package installconfig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/host"
)

// loadWith loads a directory that has the clean config, and files given as name, content.
func loadWith(t *testing.T, files ...string) *Directory {
	t.Helper()
	dir := t.TempDir()
	files = append(files, "install-config.yaml", fixture(t, "clean"))
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	d, err := Load(dir, "")
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestInfraIDComesFromMetadataOrTheClusterName(t *testing.T) {
	if d := loadWith(t); d.InfraID != "demo" || d.Kubeconfig != "" || d.BootstrapIgnition != "" {
		t.Errorf("%+v", d)
	}
	d := loadWith(t, "metadata.json", `{"clusterName":"demo","infraID":"demo-x7k2p"}`, "bootstrap.ign", "{}")
	if d.InfraID != "demo-x7k2p" || d.BootstrapIgnition != filepath.Join(d.Path, "bootstrap.ign") || len(d.Problems) > 0 {
		t.Errorf("%+v", d)
	}
}

func TestMetadataThatIsBrokenOrAnotherClustersIsAnError(t *testing.T) {
	for _, metadata := range []string{"", `{"infraID":"A/b"}`, `{"clusterName":"other","infraID":"other-x7k2p"}`} {
		if problems := loadWith(t, "metadata.json", metadata).Problems; !problems.HasErrors() ||
			problems[0].Path != "metadata.json" {
			t.Errorf("%s: %v", metadata, problems)
		}
	}
}

func TestIgnitionIsReturnedWithoutAByteOrderMark(t *testing.T) {
	const text = `{"ignition":{"version":"3.2.0"}}`
	got, err := loadWith(t, "master.ign", "\ufeff"+text).Ignition(host.Master)
	if err != nil || got.Reveal() != text {
		t.Error(got.Reveal(), err)
	}
}

func TestBadIgnitionIsRefusedAndNeverQuoted(t *testing.T) {
	const start = `{"ignition":{"version":"3.2.0"},"canary":1,`
	for text, want := range map[string]string{
		"":                                 "not JSON",
		start + "canary":                   "not JSON at byte 44",
		`{"ignition":{"version":"2.2.0"}}`: "3.0.0 or later",
		start + `"storage":{"files":[{"path":"canary"}]}}`:        "at $.storage.files.0.path",
		start + `"storage":{"files":[{"path":"/etc/hostname"}]}}`: "defines /etc/hostname",
	} {
		problems := loadWith(t, "master.ign", text).Check(CheckOptions{})
		if len(problems) != 1 || !strings.Contains(problems[0].Message, want) ||
			strings.Contains(problems[0].Message, "canary") {
			t.Errorf("%s: %v", text, problems)
		}
	}
	if _, err := loadWith(t).Ignition(host.Arbiter); err == nil ||
		!strings.Contains(err.Error(), "create ignition-configs") {
		t.Error(err)
	}
}
