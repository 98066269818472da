package textfile

import (
	"errors"
	"strings"
	"testing"
)

func TestEachEncodingGivesUTF8(t *testing.T) {
	for _, saved := range []string{"aé", "\ufeffaé", "\xff\xfea\x00\xe9\x00", "\xfe\xff\x00a\x00\xe9"} {
		if text, err := Decode(strings.NewReader(saved), 3); string(text) != "aé" || err != nil {
			t.Errorf("%q gives %q, %v", saved, text, err)
		}
	}
}

func TestATextPastTheLimitIsRefused(t *testing.T) {
	_, err := Decode(strings.NewReader(strings.Repeat("x", 1025)), 1024)
	if !errors.Is(err, ErrTooLarge) || !strings.Contains(err.Error(), "1.0 KiB") {
		t.Error(err)
	}
}
