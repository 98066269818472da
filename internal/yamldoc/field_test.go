package yamldoc

import (
	"fmt"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"
)

func root(t *testing.T, text string) Field {
	t.Helper()
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatal(err)
	}
	return Root(document.Content[0])
}

func TestProblemsHaveTheirPathLineAndCauseInLineOrder(t *testing.T) {
	top := root(t, "a: 1\nlist:\n- {n: 010}\na: 2\nodd: 1\n").Mapping()
	top.Get("a")
	top.Get("list").List()[0].Mapping().Get("n").Count()
	top.Get("name").Require("a name")
	for _, entry := range top.Rest() {
		entry.Warnf("is odd")
	}
	var got []string
	for _, p := range top.Problems() {
		got = append(got, fmt.Sprint(p.Line, " ", p.Path, " ", p.Cause))
	}
	want := []string{
		"1 name config-missing-value", "3 list[0].n config-invalid-value", "4 a config-repeated-key", "5 odd config-doubtful",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestOneMistakeIsReportedOnce(t *testing.T) {
	wrong := root(t, "bmc: text").Mapping().Get("bmc")
	wrong.Mapping().Get("address").Require("an address")
	wrong.List()
	if problems := wrong.Problems(); len(problems) != 1 {
		t.Errorf("got %q", problems)
	}
}

func TestOnlyACaselessMappingIgnoresLetterCase(t *testing.T) {
	top := root(t, "MTU: 9000")
	if top.Mapping().Get("mtu").IsSet() || top.CaselessMapping().Get("mtu").Count() != 9000 {
		t.Error("the key was matched in the wrong way")
	}
}
