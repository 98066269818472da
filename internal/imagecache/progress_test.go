package imagecache

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func TestALogGetsALineNowAndThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		core, logged := observer.New(zap.InfoLevel)
		report := LogProgress(zap.New(core))
		report(Progress{Name: "iso"})
		// It resumes at 600 MiB, which must not count towards the rate.
		for bytes := int64(600 << 20); bytes <= 1200<<20; bytes += 25 << 20 {
			report(Progress{Name: "iso", Bytes: bytes, TotalBytes: 1200 << 20})
			time.Sleep(time.Second)
		}
		report(Progress{Name: "iso", Bytes: 1200 << 20, TotalBytes: 1200 << 20})
		var got []string
		for _, line := range logged.All() {
			got = append(got, line.Message)
		}
		want := []string{
			"iso: connecting",
			"iso: 850 MiB of 1.2 GiB, 25 MiB/s, 14s left",
			"iso: 1.1 GiB of 1.2 GiB, 25 MiB/s, 4s left",
			"iso: all 1.2 GiB",
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}
