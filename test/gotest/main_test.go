package main

import (
	"strings"
	"testing"
)

func TestReportShowsFailuresAndRefusesSkips(t *testing.T) {
	const events = `
{"Action":"skip","Package":"no-tests"}
{"Action":"output","Package":"p","Test":"TestGood","Output":"noise\n"}
{"Action":"pass","Package":"p","Test":"TestGood"}
{"Action":"output","Package":"p","Test":"TestBad","Output":"the reason\n"}
{"Action":"fail","Package":"p","Test":"TestBad"}
{"Action":"skip","Package":"p","Test":"TestLazy"}
{"Action":"output","Package":"p","Test":"TestHung","Output":"timed out\n"}
{"Action":"fail","Package":"p"}`
	var out strings.Builder
	err := report(strings.NewReader(events), &out)
	if err == nil || err.Error() != "TestLazy of p was skipped" {
		t.Errorf("error: %v", err)
	}
	if out.String() != "the reason\ntimed out\n" {
		t.Errorf("output: %q", out.String())
	}
}
