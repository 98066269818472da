//go:build system

package packages_test

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/firstboot"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func TestThePackages(t *testing.T) {
	source, commit := clone(t)
	run(t, source, "make", "dist", "ARCHES="+runtime.GOARCH)
	dist, root := source+"/dist", t.TempDir()

	if sums := run(t, dist, "sha256sum", "--check", "SHA256SUMS"); strings.Count(sums, "OK") != 3 {
		t.Errorf("want a binary, a deb and an rpm:\n%s", sums)
	}
	rpm := []string{"--dbpath", t.TempDir(), "--query", "--package", only(t, dist+"/*.rpm")}
	must.Contain(t, run(t, "", "rpm", append(rpm, "--queryformat", `[%{FILEMODES:perms} %{FILENAMES}\n]`)...),
		"-rwxr-xr-x /usr/bin/metalstrap", "drwx------ /etc/metalstrap",
		"-rw-r--r-- /usr/lib/systemd/system/metalstrap.service",
		"man1/metalstrap.1.gz", "completions/metalstrap", "site-functions/_metalstrap", "metalstrap.fish",
		"-rw-r--r-- /usr/share/doc/metalstrap/docs/reference/status.md",
		"/usr/share/doc/metalstrap/docs/stuck.md", "/usr/share/doc/metalstrap/docs/contributing/testing.md",
		"/usr/share/doc/metalstrap/examples/virtual-media.yaml")
	run(t, "", "dpkg-deb", "--extract", only(t, dist+"/*.deb"), root)
	must.Succeed(t, os.RemoveAll(source))

	binary := root + "/usr/bin/metalstrap"
	must.Contain(t, run(t, root, binary, "version"), "commit "+commit+",")
	must.Contain(t, run(t, root, binary, "--version"), "commit "+commit+",")
	// The example is reached as the README links to it.
	run(t, root+"/usr/share/doc/metalstrap", binary, "validate", "--install-config", "config/virtual-media.yaml")
	run(t, root, "bash", "-c", ". usr/share/bash-completion/completions/metalstrap && complete -p metalstrap")
	manual := run(t, root, "env", "MANWIDTH=200", "man", "--warnings",
		"--local-file", "usr/share/man/man1/metalstrap.1.gz")
	must.Contain(t, manual, "metalstrap serve [flags]", "--boot-timeout duration", "(default 30m0s)",
		"metalstrap images fetch")
	if strings.Contains(manual, "troff:") {
		t.Errorf("the man page has faults:\n%s", manual)
	}
	must.Write(t, root+"/usr/bin/systemctl", "")
	firstboot.ExpectSoundUnits(t, root, "metalstrap.service")
	installsAHost(t, binary)
}

func TestGoInstallFromAClone(t *testing.T) {
	source, commit := clone(t)
	bin := t.TempDir()
	// Go's default, which a machine may have turned off.
	run(t, source, "env", "GOBIN="+bin, "CGO_ENABLED=0",
		"go", "install", "-buildvcs=auto", "-trimpath", "-ldflags=-w", "./cmd/metalstrap")
	must.Succeed(t, os.RemoveAll(source))

	must.Contain(t, run(t, bin, bin+"/metalstrap", "version"), "commit "+commit+",")
	installsAHost(t, bin+"/metalstrap")
}
