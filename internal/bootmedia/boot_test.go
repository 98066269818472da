package bootmedia_test

import (
	"bytes"
	"errors"
	"io/fs"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func TestTheSlimISOBootsAndFetchesItsRoot(t *testing.T) {
	f := newFixture(t, coreos.RealProportions(100), false)
	iso := f.get(f.add(newHost(0, bmc.VirtualMedia)).ISO)
	if share := float64(len(iso)) / float64(f.iso.Size); share > 0.15 {
		t.Errorf("the slim ISO is %.0f%% of the whole", 100*share)
	}
	if _, err := coreos.OpenFile(bytes.NewReader(iso), "images/pxeboot/rootfs.img"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("it still lists the root: %v", err)
	}
	for _, uefi := range []bool{true, false} {
		boot, err := coreos.BootISO(bytes.NewReader(iso), uefi)
		must.Succeed(t, err)
		if _, found := boot.Argument("coreos.liveiso"); found {
			t.Errorf("the root would be looked for on the CD: %q", boot.Arguments)
		}
		url, _ := boot.Argument("coreos.live.rootfs_url")
		must.Succeed(t, boot.CheckRootfs(bytes.NewReader(f.get(url))))
		must.Contain(t, applied(t, boot)["ironic-agent.service"], "IPA_DEFAULT_HOSTNAME=m0 ")
	}
}

func TestTheFullISOKeepsItsRootOffTheCD(t *testing.T) {
	f := newFixture(t, coreos.Options{}, true)
	h := newHost(0, bmc.VirtualMedia)
	boot := f.boot(h)
	if got, want := strings.Join(boot.Arguments, " "), coreos.DefaultArguments+" coreos.liveiso.fromram"; got != want {
		t.Errorf("arguments are %q, want %q", got, want)
	}
	rootfs, err := coreos.OpenFile(bytes.NewReader(f.get(f.Paths(attemptOf(h)).ISO)), "images/pxeboot/rootfs.img")
	must.Succeed(t, err)
	must.Succeed(t, boot.CheckRootfs(rootfs))
}

func TestAHostWithItsRootOnTheCDSaysSoAndStartsNoAgent(t *testing.T) {
	f := newFixture(t, coreos.Options{}, true)
	h := newHost(0, bmc.VirtualMedia)
	units := applied(t, f.boot(h))
	must.Contain(t, units["ironic-agent.service"], "\nAssertPathIsMountPoint=!/run/media/iso\n")
	f.events()
	reportURL := regexp.MustCompile(`http://\S+`).FindString(units["root-on-cd.service"])
	f.wantStatus(http.StatusNoContent, http.MethodPost, reportURL)
	want := []reported{{attemptOf(h), host.RootIsOnCD{}}}
	if got := f.events(); !slices.Equal(got, want) {
		t.Errorf("the events are %+v", got)
	}
}

func TestAPXEHostBootsFromItsScript(t *testing.T) {
	for _, architecture := range []string{"x86_64", "aarch64"} {
		t.Run(architecture, func(t *testing.T) {
			f := newFixture(t, coreos.Options{Architecture: architecture, KernelSize: 200e3}, false)
			f.add(newHost(1, bmc.PXE))
			chained := regexp.MustCompile(`chain (\S+)`).FindStringSubmatch(string(f.get("/boot.ipxe")))[1]
			entry := coreos.ParseMenu(string(f.get(strings.Replace(chained, "${netX/mac:hexhyp}", "52-54-00-ab-00-01", 1))))
			boot, err := coreos.BootNetwork(f.get(entry.Kernel), f.get(entry.Initrds[0]), strings.Join(entry.Arguments, " "))
			must.Succeed(t, err)
			must.Contain(t, strings.Join(boot.Arguments, " "),
				"ignition.firstboot", "ignition.platform.id=metal", "initrd=initrd.img")
			url, _ := boot.Argument("coreos.live.rootfs_url")
			must.Succeed(t, boot.CheckRootfs(bytes.NewReader(f.get(url))))
			must.Contain(t, applied(t, boot)["ironic-agent.service"], "IPA_DEFAULT_HOSTNAME=m1 ")
		})
	}
}

func TestEveryOtherMACGoesOnToItsNextBootDevice(t *testing.T) {
	f := newFixture(t, coreos.Options{}, false)
	f.add(newHost(0, bmc.VirtualMedia))
	f.add(newHost(1, bmc.PXE))
	f.Remove(newHost(1, bmc.PXE).ID)
	for _, mac := range []string{"52-54-00-ab-00-00", "52-54-00-ab-00-01", "52-54-00-ab-00-02", "junk%0Ashell"} {
		script := string(f.get("/ipxe/" + mac))
		exits := strings.HasSuffix(script, "\nexit 1\n")
		if !exits || strings.Contains(script, "/hosts/") || strings.Contains(script, "shell") {
			t.Errorf("%s gets:\n%s", mac, script)
		}
	}
	if seen := f.events(); len(seen) > 0 {
		t.Errorf("the events are %+v", seen)
	}
}

func TestThePublicImagesAreTheISOsOwnBytes(t *testing.T) {
	f := newFixture(t, coreos.Options{}, false)
	iso := f.get("/images/rhcos-live.iso")
	if int64(len(iso)) != f.iso.Size {
		t.Fatalf("the ISO has %d bytes, want %d", len(iso), f.iso.Size)
	}
	for suffix, name := range map[string]string{"kernel": "vmlinuz", "initramfs": "initrd.img", "rootfs": "rootfs.img"} {
		want, err := coreos.ReadFile(bytes.NewReader(iso), "images/pxeboot/"+name)
		must.Succeed(t, err)
		if !bytes.Equal(f.get("/images/ironic-python-agent."+suffix), want) {
			t.Errorf("the %s differs from %s", suffix, name)
		}
	}
}

func TestARestartGivesTheSameURLsAndBytes(t *testing.T) {
	before, after := newFixture(t, coreos.Options{}, false), newFixture(t, coreos.Options{}, false)
	after.site = before.site
	h := newHost(0, bmc.VirtualMedia)
	h.NetworkConfig = []byte(staticNetwork)
	media := before.add(h)
	if after.add(h) != media || !bytes.Equal(before.get(media.ISO), after.get(media.ISO)) {
		t.Error("the ISO changed under a BMC that has it mounted")
	}
}
