package liveiso_test

import (
	"bytes"
	"hash/crc32"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func TestTheSlimISOKeepsTheLoadersAndKnowsItsSize(t *testing.T) {
	full := newImage(t, "x86_64")
	slim := full.slim(t, nil)
	for _, name := range []string{
		"isolinux/isolinux.bin", "images/efiboot.img", "images/pxeboot/vmlinuz", "coreos/kargs.json",
	} {
		want, err := coreos.ReadFile(bytes.NewReader(full), name)
		must.Succeed(t, err)
		if got, err := coreos.ReadFile(bytes.NewReader(slim), name); !bytes.Equal(got, want) {
			t.Errorf("%s changed: %v", name, err)
		}
	}
	if claimed := int(le.Uint32(slim[16*sector+80:])) * sector; claimed != len(slim) || len(slim) != len(full)-5*sector {
		t.Errorf("it has %d of %d bytes, and claims %d", len(slim), len(full), claimed)
	}
}

func TestPartitionsBehindTheRootMoveWithTheirFiles(t *testing.T) {
	slim := newImage(t, "x86_64").withPartitions("KARGS.JSO;1").slim(t, nil)
	start, last := uint64(slim.offset("KARGS.JSO;1")/block), uint64(len(slim)/block-1)
	if got := uint64(le.Uint32(slim[446+8:])); got != start || le.Uint32(slim[446+12:]) != 4 {
		t.Errorf("the MBR's partition starts at %d, want %d", got, start)
	}
	for own, other := range map[uint64]uint64{1: last, last: 1} {
		header := bytes.Clone(slim[own*block:][:92])
		entries := slim[le.Uint64(header[72:])*block:][:block]
		if le.Uint64(header[24:]) != own || le.Uint64(header[32:]) != other || le.Uint64(header[48:]) != last-2 {
			t.Errorf("the GPT at %d has wrong addresses: %x", own, header)
		}
		if le.Uint64(entries[32:]) != start || le.Uint64(entries[40:]) != start+3 {
			t.Errorf("the GPT at %d has a wrong partition: %x", own, entries[:48])
		}
		sum := le.Uint32(header[16:])
		clear(header[16:20])
		if sum != crc32.ChecksumIEEE(header) || le.Uint32(header[88:]) != crc32.ChecksumIEEE(entries) {
			t.Errorf("the GPT at %d has a wrong checksum", own)
		}
	}
}

// catalogEntry is where the lab's ISO has the address of a loader: entry 1 is BIOS's, 3 is UEFI's.
func catalogEntry(i image, index int) []byte {
	return i[int(le.Uint32(i[17*sector+71:]))*sector+32*index+8:][:4]
}

func TestAUEFIImageBehindTheRootIsStillFound(t *testing.T) {
	layout := newImage(t, "x86_64")
	le.PutUint32(catalogEntry(layout, 3), uint32(len(layout)/sector))
	layout = append(layout, layout[layout.offset("EFIBOOT.IMG;1"):][:sector]...)
	_, err := coreos.BootISO(bytes.NewReader(layout.slim(t, nil)), true)
	must.Succeed(t, err)
}

func TestALayoutThatCannotBeCutIsRefusedByName(t *testing.T) {
	for want, change := range map[string]func(image){
		"BIOS boot loader lies behind": func(i image) { copy(catalogEntry(i, 1), i.record("VMLINUZ.;1")[2:]) },
		"boot catalog lies behind":     func(i image) { copy(i[17*sector+71:][:4], i.record("VMLINUZ.;1")[2:]) },
		"no El Torito":                 func(i image) { i[17*sector] = 3 },
		"shares sectors":               func(i image) { copy(i.record("EFIBOOT.IMG;1")[2:10], i.record("ROOTFS.IMG;1")[2:]) },
		"its GPT":                      func(i image) { copy(i[block:], "EFI PART") },
	} {
		layout := newImage(t, "x86_64")
		change(layout)
		iso, err := layout.read()
		must.Succeed(t, err)
		if _, err := iso.Slim(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
