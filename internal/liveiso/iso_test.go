package liveiso_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/liveiso"
	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func testArchive() []byte {
	return liveiso.Archive([]liveiso.File{
		{Path: "config.ign", Mode: 0o600, Content: []byte("{}")},
		{Path: "etc/deep/er/file", Mode: 0o600, Content: []byte("odd")},
	})
}

func TestEverySupportedLayoutBoots(t *testing.T) {
	for name, layout := range map[string]image{
		"indexes":     newImage(t, "x86_64"),
		"aarch64":     newImage(t, "aarch64"),
		"old headers": newImage(t, "x86_64").withOldHeaders(),
		"no igninfo":  newImage(t, "x86_64").rename("IGNINFO.JSO;1", "B"),
		"hybrid":      newImage(t, "x86_64").withPartitions("EFIBOOT.IMG;1"),
		"an area inside a file": newImage(t, "x86_64").
			rewrite("IGNINFO.JSO;1", `{"file": "images/ignition.img", "offset": 4096, "length": 8192}`),
	} {
		t.Run(name, func(t *testing.T) {
			slim := bytes.NewReader(layout.slim(t, testArchive(), "a=http://[fd00::1]:80/b"))
			for _, uefi := range []bool{true, name == "aarch64"} {
				boot, err := coreos.BootISO(slim, uefi)
				must.Succeed(t, err)
				got := strings.Join(boot.Arguments, " ")
				if got != "ignition.firstboot ignition.platform.id=metal a=http://[fd00::1]:80/b" {
					t.Errorf("arguments are %q", got)
				}
				if string(boot.Files["config.ign"]) != "{}" || string(boot.Files["etc/deep/er/file"]) != "odd" {
					t.Error("the archive did not arrive")
				}
			}
		})
	}
}

func TestOtherImagesAreRefusedByName(t *testing.T) {
	fresh := func() image { return newImage(t, "x86_64") }
	looping, split, badKernel := fresh(), fresh(), newImage(t, "aarch64")
	copy(looping.record("PXEBOOT")[2:], looping.record("IMAGES")[2:18])
	split.record("ROOTFS.IMG;1")[25] = 0x80
	badKernel[badKernel.offset("VMLINUZ.;1")+100]++
	for _, test := range []struct {
		want  string
		image image
	}{
		{"not an ISO 9660", bytes.Repeat([]byte("<html>"), 10000)},
		{"no ISO 9660 volume descriptor", nil},
		{"cut short", fresh()[:300_000]},
		{"loop", looping},
		{"over 4 GiB", split},
		{"unpack its kernel", badKernel},
		{"s390x", fresh().rename("EFIBOOT.IMG;1", "CDBOOT.IMG;1")},
		{"before 2021", fresh().rename("KARGS.JSO;1", "A")},
		{"no images/pxeboot/rootfs.img", fresh().rename("ROOTFS.IMG;1", "A")},
		{`no "images/ignition.img"`, fresh().rename("IGNITION.IMG;1", "A")},
		{"coreos/kargs.json: ", fresh().rewrite("KARGS.JSO;1", "{")},
		{"lists 0 boot menus", fresh().rewrite("KARGS.JSO;1", "{}")},
		{"outside that file", fresh().rewrite("IGNINFO.JSO;1", `{"offset": 1, "length": 262144}`)},
		{"outside that file", fresh().rewrite("IGNINFO.JSO;1", `{"offset": -1}`)},
	} {
		if _, err := test.image.read(); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}

func TestWhatAnEarlierToolEmbeddedIsDropped(t *testing.T) {
	used := newImage(t, "x86_64")
	copy(used[used.offset("IGNITION.IMG;1"):], bytes.Repeat([]byte("old"), 5000))
	copy(used[bytes.LastIndex(used, []byte("metal\n#")):], "metal coreos.inst.install_dev=/dev/sda\n")
	if !bytes.Equal(used.slim(t, testArchive()), newImage(t, "x86_64").slim(t, testArchive())) {
		t.Error("the old archive or arguments show through")
	}
}

func TestWhatDoesNotFitOrIsNotPlainIsRefused(t *testing.T) {
	iso, err := newImage(t, "x86_64").read()
	must.Succeed(t, err)
	room := 1024 - len(" coreos.liveiso.fromram \n")
	_, err = iso.Full().Fill(make([]byte, 256<<10), []string{strings.Repeat("a", room)})
	must.Succeed(t, err)
	if _, err := iso.Full().Fill(make([]byte, 256<<10+1), nil); err == nil {
		t.Error("an archive overflowed")
	}
	for _, argument := range []string{
		strings.Repeat("a", room+1), "", "a b", "a\n", "a;b", "$a", "a'", `a"`, `a\`, "a#", "a|b", "a&", "{", "a>",
	} {
		if _, err := iso.Full().Fill(nil, []string{argument}); err == nil {
			t.Errorf("argument %q was taken", argument)
		}
	}
}

func TestAnAppendedArchiveIsAligned(t *testing.T) {
	for extra := range uint32(4) {
		layout := newImage(t, "x86_64")
		size := layout.record("INITRD.IMG;1")[10:]
		le.PutUint32(size, le.Uint32(size)+extra)
		iso, err := layout.read()
		must.Succeed(t, err)
		if at := bytes.Index(contentOf(t, iso.InitramfsWith(testArchive())), testArchive()); at%4 != 0 {
			t.Errorf("the archive is at %d", at)
		}
	}
}

func TestAGzippedKernelCanBeReadInAnyOrder(t *testing.T) {
	iso, err := newImage(t, "aarch64").read()
	must.Succeed(t, err)
	kernel := iso.Kernel.Bootable()
	whole := contentOf(t, kernel)
	_, err = coreos.BootNetwork(whole, nil, "")
	must.Succeed(t, err)
	for _, offset := range []int64{2000, 10, 2900, 0} {
		if !bytes.Equal(contentOf(t, kernel.Slice(offset, 50)), whole[offset:][:50]) {
			t.Errorf("wrong bytes at %d", offset)
		}
	}
}
