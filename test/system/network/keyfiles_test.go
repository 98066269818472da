//go:build system

package network

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/netconfig"
	"github.com/metalstrap/metalstrap/test/lab/component"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

// settings gives a keyfile's lines as section.key=value, in lower case.
func settings(keyfile string) (lines []string) {
	var section string
	for line := range strings.SplitSeq(strings.ToLower(keyfile), "\n") {
		if strings.HasPrefix(line, "[") {
			section = strings.Trim(line, "[]")
		} else if line != "" {
			lines = append(lines, section+"."+line)
		}
	}
	return lines
}

// NetworkManager skips a key that it doesn't know and a value that it can't read, so it isn't
// enough that it accepts a profile: each line must also be in the profile that it writes back.
func TestNetworkManagerReadsEveryLineOfOurKeyfiles(t *testing.T) {
	program := component.Unpacked(t, "nmcli", "network-manager")
	rewrite := func(keyfile string) (string, error) {
		cmd := exec.Command(program, "--offline", "connection", "modify", "connection.autoconnect-retries", "4")
		cmd.Stdin = strings.NewReader(keyfile)
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	if output, err := rewrite("[connection]\nid=a\ntype=vlan\n[vlan]\nid=5\n"); err == nil {
		t.Fatalf("nmcli accepts a VLAN with no parent, so it checks nothing:\n%s", output)
	}
	// It leaves out what is its default, and spells two things in its own way.
	omitted := []string{
		"connection.autoconnect=true", "ethernet.auto-negotiate=false",
		"ipv4.never-default=false", "ipv4.ignore-auto-routes=false",
	}
	respell := strings.NewReplacer("/24,0.0.0.0\n", "/24\n", "::/0,::\n", "::/0\n")
	documents, _ := filepath.Glob("../../../internal/netconfig/testdata/*.yaml")
	if len(documents) == 0 {
		t.Fatal("no documents")
	}
	for _, path := range documents {
		for _, keyfile := range keyfilesOf(t, path) {
			output, err := rewrite(keyfile.Content)
			if err != nil {
				t.Errorf("%s, %s: %v: %s", path, keyfile.Name, err, output)
				continue
			}
			kept := append(settings(output), omitted...)
			for _, line := range settings(respell.Replace(keyfile.Content)) {
				if !slices.Contains(kept, line) {
					t.Errorf("%s, %s: %s became:\n%s", path, keyfile.Name, line, output)
				}
			}
		}
	}
}

func keyfilesOf(t *testing.T, path string) []netconfig.Keyfile {
	document, err := os.ReadFile(path)
	must.Succeed(t, err)
	network, problems := netconfig.Parse(document)
	if network == nil {
		t.Fatalf("%s: %+v", path, problems)
	}
	keyfiles, err := network.Keyfiles()
	must.Succeed(t, err)
	return keyfiles
}
