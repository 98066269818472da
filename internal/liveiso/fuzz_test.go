package liveiso_test

import (
	"bytes"
	"slices"
	"testing"
)

// FuzzRead damages one structure at a time: a whole ISO is too large for the fuzzer to get far in.
func FuzzRead(f *testing.F) {
	layouts := []image{
		newImage(f, "x86_64").withPartitions("KARGS.JSO;1"),
		newImage(f, "x86_64").withOldHeaders(),
		newImage(f, "aarch64"),
	}
	for n, layout := range layouts {
		// A seed for the start of each block that is not empty, and one for the old header.
		f.Add(uint8(n), uint32(32672), []byte(layout[32672:][:72]))
		for offset := 0; offset < len(layout); offset += block {
			if content := layout[offset:][:block]; len(bytes.Trim(content, "\x00")) > 0 {
				f.Add(uint8(n), uint32(offset), []byte(content))
			}
		}
	}
	f.Fuzz(func(t *testing.T, n uint8, offset uint32, damage []byte) {
		layout := slices.Clone(layouts[int(n)%len(layouts)])
		copy(layout[int(offset)%len(layout):], damage)
		iso, err := layout.read()
		if err != nil {
			return
		}
		if full, err := iso.Full().Fill([]byte("archive"), nil); err == nil && len(contentOf(t, full)) != len(layout) {
			t.Errorf("filling changed the size to %d", full.Size())
		}
		template, err := iso.Slim()
		if err != nil {
			return
		}
		slim, err := template.Fill([]byte("archive"), nil)
		if err == nil && len(contentOf(t, slim)) > len(layout)-int(iso.Rootfs.Size()) {
			t.Errorf("the slim ISO has %d bytes", slim.Size())
		}
	})
}
