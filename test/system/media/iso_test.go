//go:build system

package media_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

const (
	rootfs   = "images/pxeboot/rootfs.img"
	archive  = "images/ignition.img"
	grubMenu = "efi/redhat/grub.cfg"
	biosMenu = "isolinux/isolinux.cfg"
)

// hybridISO has xorriso master the lab's files as a real ISO is: with Rock Ridge, Joliet, ISOLINUX,
// an MBR and a GPT. The root comes before all but the BIOS loader, so that all else has to move.
func hybridISO(t *testing.T) string {
	t.Helper()
	lab, tree := strings.NewReader(must.Read(t, labISO(t))), t.TempDir()
	for _, name := range []string{
		"EFI/redhat/grub.cfg", biosMenu, archive, rootfs, "images/efiboot.img", "images/pxeboot/vmlinuz",
		"images/pxeboot/initrd.img", "coreos/features.json", "coreos/igninfo.json", "coreos/kargs.json",
	} {
		content, err := coreos.ReadFile(lab, name)
		must.Succeed(t, err)
		must.Write(t, filepath.Join(tree, name), string(content))
	}
	must.Write(t, filepath.Join(tree, "isolinux/isolinux.bin"), must.Read(t, "/usr/lib/ISOLINUX/isolinux.bin"))
	iso := filepath.Join(t.TempDir(), "hybrid.iso")
	must.Run(t, "xorriso", "-as", "mkisofs", "-o", iso, "-volid", coreos.Label, "-rational-rock", "-joliet",
		"--sort-weight", "20", "/isolinux/isolinux.bin", "--sort-weight", "10", "/"+rootfs,
		"-isohybrid-mbr", "/usr/lib/ISOLINUX/isohdpfx.bin", "-eltorito-catalog", "isolinux/boot.cat",
		"-eltorito-boot", "isolinux/isolinux.bin", "-no-emul-boot", "-boot-load-size", "4", "-boot-info-table",
		"-eltorito-alt-boot", "-e", "images/efiboot.img", "-no-emul-boot", "-isohybrid-gpt-basdat", tree)
	return iso
}

// extract returns the files of one of an ISO's directory trees, with names in lower case.
func extract(t *testing.T, iso, tree string) map[string]string {
	t.Helper()
	folder := t.TempDir()
	must.Run(t, "xorriso", "-return_with", "WARNING", "32", "-read_fs", tree,
		"-osirrox", "on", "-indev", iso, "-extract", "/", folder)
	files := map[string]string{}
	must.Succeed(t, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[strings.ToLower(name)] = must.Read(t, filepath.Join(folder, name))
		}
		return err
	}))
	return files
}

func TestXorrisoFindsOnlyTheIntendedChanges(t *testing.T) {
	for name, base := range map[string]string{"lab": labISO(t), "hybrid": hybridISO(t)} {
		for full, want := range map[bool][]string{
			true:  {grubMenu, archive, biosMenu},
			false: {grubMenu, archive, rootfs, biosMenu},
		} {
			iso := hostISO(t, base, full, installconfig.Config{})
			for _, tree := range []string{"any", "norock", "ecma119"} {
				t.Run(fmt.Sprintf("%s full=%t %s", name, full, tree), func(t *testing.T) {
					before, after := extract(t, base, tree), extract(t, iso, tree)
					if _, listed := after[rootfs]; listed != full {
						t.Errorf("the root is listed: %t", listed)
					}
					maps.DeleteFunc(before, func(name, content string) bool {
						return after[name] == content || name == "isolinux/boot.cat"
					})
					if changed := slices.Sorted(maps.Keys(before)); !slices.Equal(changed, want) {
						t.Errorf("changed files are %q, want %q", changed, want)
					}
				})
			}
		}
	}
}

func TestTheSlimISOIsStillAHybridWithBothLoaders(t *testing.T) {
	iso := hostISO(t, hybridISO(t), false, installconfig.Config{})
	report := must.Run(t, "xorriso", "-indev", iso, "-report_el_torito", "plain", "-report_system_area", "plain")
	blocks := len(must.Read(t, iso)) / 512
	for _, line := range []string{
		`El Torito img path : +1 +/isolinux/isolinux.bin`,
		`El Torito img opts : +1 +boot-info-table isohybrid-suitable`,
		`El Torito img path : +2 +/images/efiboot.img`,
		`System area summary: MBR isohybrid .*GPT`,
		fmt.Sprintf(`ISO image size/512 : %d\n`, blocks),
		fmt.Sprintf(`MBR partition +: +1 +0x80 +0x\w+ +0 +%d\n`, blocks),
		`MBR partition path : +2 +/images/efiboot.img`,
		fmt.Sprintf(`GPT lba range +: +\d+ +\d+ +%d\n`, blocks-1),
		`GPT partition path : +2 +/images/efiboot.img`,
	} {
		if !regexp.MustCompile(line).MatchString(report) {
			t.Errorf("no %q in:\n%s", line, report)
		}
	}
	if strings.Contains(report, "problems") || strings.Contains(report, "WARNING") {
		t.Errorf("xorriso complains:\n%s", report)
	}
}

// unpackArchive has xorriso, gzip and cpio take the embedded archive out of an ISO.
func unpackArchive(t *testing.T, iso string) (folder string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "bash", "-o", "pipefail",
		"-c", "gzip -d | cpio -i --no-absolute-filenames")
	command.Dir, command.Stdin = t.TempDir(), strings.NewReader(extract(t, iso, "any")[archive])
	must.Output(t, command)
	return command.Dir
}

func TestCpioReadsBackTheArchive(t *testing.T) {
	folder := unpackArchive(t, hostISO(t, hybridISO(t), false, installconfig.Config{}))
	wantFile(t, folder+"/config.ign", 0o600, `"version":"3.2.0"`)
	wantFile(t, folder+"/etc/coreos-firstboot-network/eno1.nmconnection", 0o600, "192.0.2.10/24")
}
