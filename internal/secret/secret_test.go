package secret

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestStringNeverPrints(t *testing.T) {
	s := New("canary")
	holder := struct {
		Exported String
		hidden   String
	}{s, s}
	encoded, _ := json.Marshal(holder)
	outputs := []string{string(encoded)}
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d"} {
		outputs = append(outputs, fmt.Sprintf(verb, s), fmt.Sprintf(verb, holder), fmt.Sprintf(verb, &holder))
	}
	for _, output := range outputs {
		if strings.Contains(output, "canary") {
			t.Error(output)
		}
	}
}

func TestRedactorMasksEveryEncoding(t *testing.T) {
	var r Redactor
	r.Add(New(`p"w d/1`), New(`p"w d/1 and more`), New("a"))
	got := r.Redact(`a p"w d/1 p\"w d/1 p%22w+d%2F1 p%22w%20d%2F1 cCJ3IGQvMQ== p"w d/1 and more ?agent_token=T&x`)
	want := "a [redacted] [redacted] [redacted] [redacted] [redacted]== [redacted] ?agent_token=[redacted]&x"
	if got != want {
		t.Fatal(got)
	}
}

func TestWriterMasksASecretSplitAcrossWrites(t *testing.T) {
	var r Redactor
	r.Add(New("canary"))
	var out strings.Builder
	w := r.Writer(&out)
	fmt.Fprint(w, "one\nthe can")
	fmt.Fprint(w, "ary sings\n")
	if out.String() != "one\nthe [redacted] sings\n" {
		t.Fatal(out.String())
	}
}

func TestRedactorMasksWhatOtherEncodersEscape(t *testing.T) {
	var r Redactor
	r.Add(New(`a&b"cé`))
	for encoder, text := range map[string]string{
		"Go's JSON":     `a\u0026b\"cé`,
		"%q":            `a&b\"cé`,
		"Python's JSON": `a&b\"c\u00e9`,
	} {
		if got := r.Redact(text); got != Mask {
			t.Errorf("%s: %s", encoder, got)
		}
	}
}
