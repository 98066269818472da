package liveiso_test

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/metalstrap/metalstrap/internal/liveiso"
)

func TestEveryReadOfAViewMatchesTheBytesItIsMadeOf(t *testing.T) {
	var view liveiso.View
	var flat []byte
	for _, piece := range []string{"", "a", "bcd", "", "", "efghij", "k", ""} {
		view, flat = append(view, liveiso.Bytes([]byte(piece))...), append(flat, piece...)
	}
	for offset := range len(flat) + 2 {
		for size := range len(flat) + 2 {
			want := flat[min(offset, len(flat)):min(offset+size, len(flat))]
			buffer := make([]byte, size)
			n, err := view.ReadAt(buffer, int64(offset))
			if !bytes.Equal(buffer[:n], want) || errors.Is(err, io.EOF) != (n < size) {
				t.Errorf("%d bytes at %d: got %q, %v; want %q", size, offset, buffer[:n], err, want)
			}
		}
	}
}
