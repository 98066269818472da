package daemon

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/status"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func testConfig() *installconfig.Config {
	return &installconfig.Config{
		ClusterName: "lab", BaseDomain: "test", PullSecret: secret.New("{}"),
		APIVIPs: []netip.Addr{netip.MustParseAddr("192.0.2.5")},
		Hosts:   []host.Host{{Name: "m0", Role: host.Master}},
	}
}

func TestEachCorrectionIsTakenUpOrRefused(t *testing.T) {
	type config = *installconfig.Config
	for _, test := range []struct {
		change   func(config)
		refusal  string
		restarts bool
	}{
		{change: func(config) {}},
		{change: func(c config) { c.Hosts = append(c.Hosts, host.Host{Name: "w0", Role: host.Worker}) }},
		{change: func(c config) { c.NTPServers = []string{"ntp.test"} }, restarts: true},
		{change: func(c config) { c.BMCVerifyCA = "PEM" }, restarts: true},
		{change: func(c config) { c.PullSecret = secret.New(`{"auths": {}}`) }, restarts: true},
		{change: func(c config) { c.ClusterName = "other" }, refusal: "is for the cluster other.test"},
		{change: func(c config) { c.Provisioning.Mode = installconfig.Managed }, refusal: "the provisioning network"},
		{change: func(c config) { c.APIVIPs, c.FIPS = nil, true }, refusal: "apiVIPs, fips"},
		{change: func(c config) { c.Hosts = nil }, refusal: "the number of control-plane hosts"},
	} {
		corrected := testConfig()
		test.change(corrected)
		err := checkCorrection(testConfig(), corrected)
		if test.refusal != "" {
			must.Contain(t, fmt.Sprint(err), test.refusal)
		} else if err != nil || changesServices(testConfig(), corrected) != test.restarts {
			t.Errorf("%+v: %v", corrected, err)
		}
	}
}

func TestAFailingDownloadIsShownAndTriedAgainUpToALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, down := &Daemon{Options: Options{Log: zap.NewNop()}}, errors.New("the mirror is down")
		lasts := func(failure error) time.Duration {
			start := time.Now()
			_, err := keepFetching(t.Context(), d, forISO, func(context.Context) (int, error) {
				if shown := d.progress.snapshot(); time.Since(start) > 0 && shown.Diagnosis != down.Error() {
					t.Fatalf("the status is %+v", shown)
				}
				return 0, failure
			})
			if !errors.Is(err, down) || d.progress.snapshot().Diagnosis != "" {
				t.Errorf("%v, and the status is %+v", err, d.progress.snapshot())
			}
			return time.Since(start)
		}
		if took := lasts(down); took > downloadTimeout || took < downloadTimeout-time.Minute {
			t.Errorf("it was tried for %s", took)
		}
		if took := lasts(imagecache.Permanent(down)); took != 0 {
			t.Errorf("a permanent failure was tried for %s", took)
		}
		d.ExitWhenDone = true
		if took := lasts(down); took != 0 {
			t.Errorf("with nobody watching, it was tried for %s", took)
		}
	})
}

func TestStatusShowsTheWaitThatHasAProblemWithItsOwnAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p progress
		p.enter(status.Fetching)
		p.wait(forISO, wait{For: "the ISO"})
		time.Sleep(time.Minute)
		p.wait(forIronic, wait{For: "Ironic's image"})
		time.Sleep(time.Minute)
		p.wait(forIronic, wait{For: "Ironic's image", Problem: "no route", Cause: "pull"})
		if got := p.snapshot(); got.WaitingFor != "Ironic's image" || time.Since(got.WaitingSince) != time.Minute {
			t.Errorf("%+v", got)
		}
		p.wait(forIronic, wait{})
		if got := p.snapshot(); got.WaitingFor != "the ISO" || got.Diagnosis != "" || got.Cause != "" {
			t.Errorf("%+v", got)
		}
	})
}

func TestACorrectionEndsOnlyTheStepThatIsUnderWay(t *testing.T) {
	d := &Daemon{corrected: make(chan struct{}, 1)}
	_, stopFirst := d.untilCorrected(t.Context())
	stopFirst(nil)
	d.signalCorrection()
	second, stopSecond := d.untilCorrected(t.Context())
	defer stopSecond(nil)
	<-second.Done()
	if cause := context.Cause(second); !errors.Is(cause, errCorrected) {
		t.Error(cause)
	}
}
