package netconfig

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func mustParse(t testing.TB, document string) *Network {
	t.Helper()
	network, problems := Parse([]byte(document))
	if network == nil {
		t.Fatalf("refused: %+v", problems)
	}
	return network
}

func rendered(t testing.TB, document string) string {
	t.Helper()
	keyfiles, err := mustParse(t, document).Keyfiles()
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	for _, k := range keyfiles {
		text.WriteString("# " + k.Name + "\n" + k.Content + "\n")
	}
	return text.String()
}

func fixtures(t testing.TB) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob("testdata/*.yaml")
	documents := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		documents[strings.TrimSuffix(path, ".yaml")] = string(text)
	}
	if len(documents) == 0 {
		t.Fatal("no fixtures")
	}
	return documents
}

func TestKeyfilesMatchTheGoldenFiles(t *testing.T) {
	for name, document := range fixtures(t) {
		got := rendered(t, document)
		if *update {
			if err := os.WriteFile(name+".golden", []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, _ := os.ReadFile(name + ".golden")
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
		if saved := rendered(t, "\ufeff"+strings.ReplaceAll(document, "\n", "  \r\n")); saved != got {
			t.Errorf("%s differs with a byte-order mark, trailing spaces and CRLF:\n%s", name, saved)
		}
	}
}

func TestEverySpellingOfAMACIsTheSameMAC(t *testing.T) {
	for _, mac := range []string{"52:54:00:12:34:56", `"52:54:00:12:34:56"`, "52-54-00-12-34-56", "5254.0012.3456",
		"525400123456"} {
		if got := rendered(t, "interfaces: [{name: a, mac-address: "+mac+"}]"); !strings.Contains(got,
			"\nmac-address=52:54:00:12:34:56\n") {
			t.Errorf("%s gave:\n%s", mac, got)
		}
	}
}

func TestStaticAddressesHaveTheirPaths(t *testing.T) {
	var got []string
	for _, address := range mustParse(t, fixtures(t)["testdata/static"]).StaticAddresses() {
		got = append(got, address.At.Path+" "+address.Prefix.String())
	}
	want := []string{"interfaces[0].ipv4.address[0].ip 192.0.2.21/24",
		"interfaces[0].ipv6.address[0].ip 2001:db8:1::21/64"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALargeDocumentIsRefused(t *testing.T) {
	network, problems := Parse([]byte(strings.Repeat("# padding\n", 30_000)))
	if network != nil || len(problems) != 1 || !strings.Contains(problems[0].Message, "limit") {
		t.Errorf("got %+v, network %v", problems, network)
	}
}

// FuzzParse checks that whatever is accepted gives keyfiles with only our own sections and keys.
func FuzzParse(f *testing.F) {
	for _, document := range fixtures(f) {
		f.Add(document)
	}
	f.Add(`interfaces: [{name: "a\n[ipv4]", profile-name: "b\n[proxy]\nmethod=auto"}]`)
	sections := []string{"[connection]", "[ethernet]", "[bond]", "[bond-port]", "[vlan]", "[bridge]", "[bridge-port]",
		"[ipv4]", "[ipv6]", ""}
	f.Fuzz(func(t *testing.T, document string) {
		network, problems := Parse([]byte(document))
		if failed := problems.HasErrors(); failed != (network == nil) {
			t.Fatalf("network %v with problems %+v", network, problems)
		}
		if network == nil || len(network.Untranslated()) > 0 {
			return
		}
		keyfiles, err := network.Keyfiles()
		if err != nil {
			t.Fatal(err)
		}
		for _, k := range keyfiles {
			if !filepath.IsLocal(k.Name) || strings.ContainsRune(k.Name, '/') || strings.Count(k.Content, "\nuuid=") != 1 {
				t.Errorf("bad keyfile %q:\n%s", k.Name, k.Content)
			}
			for line := range strings.SplitSeq(k.Content, "\n") {
				key, value, _ := strings.Cut(line, "=")
				if !slices.Contains(sections, line) &&
					(value == "" || strings.Trim(key, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "") {
					t.Errorf("bad line %q", line)
				}
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	document := []byte(fixtures(b)["testdata/static"])
	b.ReportAllocs()
	for b.Loop() {
		Parse(document)
	}
}
