package usecase

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/status"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

// adviceLog notes when a wait was first given advice.
type adviceLog struct {
	advice string
	at     time.Time
}

func (*adviceLog) Update(status.Status) error { return nil }

func (a *adviceLog) Unreachable(_ error, advice string) {
	if a.advice == "" {
		a.advice, a.at = advice, time.Now()
	}
}

// silentDaemon never answers, and may have left a last status.
type silentDaemon struct{ *locator }

func (silentDaemon) status(context.Context) (status.Status, error) {
	return status.Status{}, status.ErrUnreachable
}

func waitInSilence(t *testing.T, target Target) (log adviceLog, waited time.Duration, err error) {
	t.Helper()
	l, err := newLocator(target)
	must.Succeed(t, err)
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), longSilence+2*time.Second)
		defer cancel()
		start := time.Now()
		_, err = follow(ctx, silentDaemon{l}, &log, true)
		waited = log.at.Sub(start)
	})
	return log, waited, err
}

func TestALongSilenceEndsInAdvice(t *testing.T) {
	dir := newRequest(t).Directory.Path
	for target, want := range map[Target]string{
		{Dir: dir}:                        "metalstrap serve --dir '" + dir + "'",
		{Dir: dir, Remote: "127.0.0.1:1"}: "console",
	} {
		log, waited, err := waitInSilence(t, target)
		if err == nil || waited != 5*time.Minute || !strings.Contains(log.advice, want) {
			t.Errorf("after %s the advice was %q, and the wait ended with %v", waited, log.advice, err)
		}
	}
}

func TestTheLastStatusCountsOnlyForThisDirectorysLatestRun(t *testing.T) {
	for name, change := range map[string]func(Request){
		"unchanged": nil,
		"a new infraID": func(r Request) {
			must.Write(t, r.Directory.Path+"/metadata.json", `{"clusterName": "demo", "infraID": "demo-again"}`)
		},
		"another install's": func(r Request) {
			last := status.Status{Cluster: "demo.example.com", InstallID: "OTHER", Phase: status.Done}
			must.Succeed(t, last.SaveLast(r.Folder))
		},
		"a VM has the hosts": func(r Request) { must.Succeed(t, r.Folder.MarkHeldBy("demo-bootstrap")) },
		"a daemon is starting": func(r Request) {
			j, err := journal.Open(journal.Options{Folder: r.Folder, Directory: r.Directory, Reinstall: true})
			must.Succeed(t, err)
			t.Cleanup(func() { _ = j.Close() })
		},
		"reinstalled from another folder": func(r Request) {
			r.Folder, r.Reinstall = journal.Folder(t.TempDir()), true
			record(t, r, host.Preparing, nil)
		},
	} {
		request := newRequest(t)
		record(t, request, host.Deployed, nil)
		// The first release's status has neither ID.
		must.Succeed(t, status.Status{Cluster: "demo.example.com", Phase: status.Done}.SaveLast(request.Folder))
		if change != nil {
			change(request)
		}
		if _, _, err := waitInSilence(t, Target{Dir: request.Directory.Path}); (err == nil) != (change == nil) {
			t.Errorf("%s: the wait ended with %v", name, err)
		}
	}
}

func TestAnotherClustersDaemonIsNeitherBelievedNorSentTheConfig(t *testing.T) {
	dir := newRequest(t).Directory.Path
	for _, test := range []struct {
		cluster, infraID string
		ours             bool
	}{
		{"demo.example.com", "demo-x7k2p", true},
		{"demo.example.com", "", true},
		{"demo.example.com", "demo-again", false},
		{"demo2.example.com", "", false},
	} {
		daemon := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_ = json.NewEncoder(w).Encode(status.Status{Cluster: test.cluster, InfraID: test.infraID, Phase: status.Done})
		}))
		defer daemon.Close()
		target := Target{Dir: dir, Listen: daemon.Listener.Addr().String()}
		if _, err := Wait(t.Context(), target, &adviceLog{}); (err == nil) != test.ours {
			t.Errorf("%+v: the wait ended with %v", test, err)
		}
		_, err := Retry(t.Context(), target, status.RetryRequest{All: true}, func(string) {})
		if err == nil || strings.Contains(err.Error(), "another cluster") == test.ours {
			t.Errorf("%+v: retry gave %v", test, err)
		}
	}
}

func TestTheDaemonOfAReplacedInstallIsNotBelieved(t *testing.T) {
	request := newRequest(t)
	old := record(t, request, host.Deployed, nil)
	daemon := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(status.Status{InfraID: "demo-x7k2p", InstallID: old.InstallID, Phase: status.Done})
	}))
	defer daemon.Close()
	target := Target{Dir: request.Directory.Path, Listen: daemon.Listener.Addr().String()}
	_, err := Wait(t.Context(), target, &adviceLog{})
	must.Succeed(t, err)

	request.Reinstall = true
	record(t, request, host.Preparing, nil)
	if _, err := Wait(t.Context(), target, &adviceLog{}); err == nil || !strings.Contains(err.Error(), "earlier install") {
		t.Errorf("the wait ended with %v", err)
	}
}
