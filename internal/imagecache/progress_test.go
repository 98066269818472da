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
		// It resumes at 600 MB, which must not count towards the rate.
		for bytes := int64(600e6); bytes <= 1200e6; bytes += 25e6 {
			report(Progress{Name: "iso", Bytes: bytes, TotalBytes: 1200e6})
			time.Sleep(time.Second)
		}
		report(Progress{Name: "iso", Bytes: 1200e6, TotalBytes: 1200e6})
		var got []string
		for _, line := range logged.All() {
			got = append(got, line.Message)
		}
		want := []string{"iso: connecting", "iso: 850.0 MB of 1.20 GB, 25.0 MB/s, 14s left", "iso: 1.10 GB of 1.20 GB, 25.0 MB/s, 4s left", "iso: all 1.20 GB"}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}
