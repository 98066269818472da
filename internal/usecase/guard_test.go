package usecase

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

const testConfig = `apiVersion: v1
baseDomain: example.com
metadata: {name: demo}
controlPlane: {replicas: 1}
compute: [{replicas: 1}]
pullSecret: '{"auths":{}}'
platform:
  baremetal:
    provisioningNetwork: Disabled
    apiVIPs: [127.0.0.5]
    ingressVIPs: [127.0.0.6]
    hosts:
    - name: m0
      role: master
      bootMACAddress: 52:54:00:aa:00:01
      bmc: {address: "redfish-virtualmedia://127.0.0.1:1", username: u, password: p}
    - name: w0
      role: worker
      bootMACAddress: 52:54:00:aa:00:02
      bmc: {address: "redfish-virtualmedia://127.0.0.1:2", username: u, password: p}
`

func newRequest(t *testing.T) Request {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my cluster")
	must.Write(t, dir+"/install-config.yaml", testConfig)
	must.Write(t, dir+"/metadata.json", `{"clusterName": "demo", "infraID": "demo-x7k2p"}`)
	request := Request{Folder: journal.Local(dir), Say: func(text string) { t.Log(text) }}
	var err error
	request.Directory, err = Load(dir, "", request.Say)
	must.Succeed(t, err)
	return request
}

func openFor(t *testing.T, request Request) *journal.Journal {
	t.Helper()
	j, err := journal.Open((&guard{Request: request}).journalOptions())
	must.Succeed(t, err)
	t.Cleanup(func() { _ = j.Close() })
	must.Succeed(t, j.Commit())
	return j
}

// record leaves a journal in which m0 has come to a stage.
func record(t *testing.T, request Request, stage host.Stage, change func(*journal.State)) journal.State {
	t.Helper()
	j, m0 := openFor(t, request), request.Directory.Config.Hosts[0]
	must.Succeed(t, j.Put(journal.Entry{Record: host.Record{
		ID: host.ID(m0.BootMAC), Name: m0.Name, Role: m0.Role, BootMAC: m0.BootMAC, BMC: m0.BMC.Address.Text, Stage: stage,
	}}))
	if change != nil {
		must.Succeed(t, j.Update(change))
	}
	must.Succeed(t, j.Close())
	return j.State()
}

func admit(t *testing.T, g *guard) error {
	t.Helper()
	j, err := g.openJournal(journal.Preview)
	must.Succeed(t, err)
	return g.admit(t.Context(), j)
}

func expectCause(t *testing.T, what string, err error, want finding.Cause) {
	t.Helper()
	_, isInput := errors.AsType[InputError](err)
	if want == "" && err != nil || want != "" && (!isInput || causeOf(err) != want) {
		t.Errorf("%s: want the cause %q, got %v", what, want, err)
	}
}

func TestASecondBootstrapMachineIsRefusedOnceAMasterIsInstalled(t *testing.T) {
	for _, test := range []struct {
		stage                   host.Stage
		hadBootstrap, reinstall bool
		want                    finding.Cause
	}{
		{stage: host.Deployed, hadBootstrap: true, want: BootstrapGone},
		{stage: host.Bootable, hadBootstrap: true, want: BootstrapGone},
		{stage: host.Deployed, hadBootstrap: true, reinstall: true},
		{stage: host.Installing, hadBootstrap: true},
		{stage: host.Deployed},
	} {
		request := newRequest(t)
		record(t, request, test.stage, func(state *journal.State) { state.HadBootstrap = test.hadBootstrap })
		request.Reinstall = test.reinstall
		expectCause(t, fmt.Sprintf("%+v", test), admit(t, BootstrapRequest{Request: request}.guard()), test.want)
		expectCause(t, "serve", admit(t, &guard{Request: request}), "")
	}
}

// The server here is only a TLS port whose CA the kubeconfig doesn't have, as that of an older cluster is.
func TestAClusterThatCannotBeReadStopsOnlyAFreshInstall(t *testing.T) {
	older := httptest.NewTLSServer(http.NotFoundHandler())
	defer older.Close()
	request := newRequest(t)
	request.Kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	must.Write(t, request.Kubeconfig, fmt.Sprintf(`{"current-context": "c",
		"contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
		"clusters": [{"name": "c", "cluster": {"server": %q}}],
		"users": [{"name": "u", "user": {"token": "t"}}]}`, older.URL))
	request.Policy.TakeOver = []string{host.AllHosts}
	expectCause(t, "fresh", admit(t, &guard{Request: request}), ClusterUnknown)

	record(t, request, host.Preparing, nil)
	expectCause(t, "nothing booted yet", admit(t, &guard{Request: request}), ClusterUnknown)
	record(t, request, host.Preparing, func(state *journal.State) { state.HadBootstrap = true })
	expectCause(t, "in the bootstrap machine", admit(t, &guard{Request: request}), "")

	request.Reinstall = true
	record(t, request, host.Preparing, nil)
	request.Reinstall = false
	expectCause(t, "resumed after --reinstall", admit(t, &guard{Request: request}), "")
}

func TestWhichServersMayBeOn(t *testing.T) {
	request := newRequest(t)
	m0 := request.Directory.Config.Hosts[0]
	mistyped := m0
	mistyped.BMC = request.Directory.Config.Hosts[1].BMC
	expect := func(what string, want, wantMistyped bool) {
		t.Helper()
		g := &guard{Request: request}
		must.Succeed(t, admit(t, g))
		if g.mayBeOn(m0) != want || g.mayBeOn(mistyped) != wantMistyped {
			t.Errorf("%s: m0 %v, and at another BMC %v", what, g.mayBeOn(m0), g.mayBeOn(mistyped))
		}
	}
	expect("no journal", false, false)
	record(t, request, host.Preparing, nil)
	expect("never booted", false, false)
	record(t, request, host.Deployed, nil)
	expect("installed", true, false)
	request.Reinstall = true
	expect("replaced", true, false)
	request.Policy.TakeOver = []string{"m0"}
	expect("taken over", true, true)

	for name, want := range map[string]finding.Cause{"m9": BadInput, "w0": ""} {
		request.Policy.TakeOver = []string{name}
		expectCause(t, "--take-over "+name, admit(t, &guard{Request: request}), want)
	}
}

func TestStrictCountsTheWarningsOfHostsThatAreInstalled(t *testing.T) {
	g := &guard{Request: newRequest(t)}
	g.Policy.Strict = true
	must.Succeed(t, admit(t, g))
	for name, want := range map[string]finding.Severity{"m0": finding.Error, "w0": finding.Warning, "": finding.Warning} {
		if got := g.applyStrict([]finding.Finding{{Host: name, Severity: finding.Warning}})[0].Severity; got != want {
			t.Errorf("a warning about %q became %s", name, got)
		}
	}
}

func TestValidateStillWorksBesideARunningDaemon(t *testing.T) {
	request := newRequest(t)
	openFor(t, request)
	result, err := Validate(request.Directory.Path, "", request)
	must.Succeed(t, err)
	if last := result.Problems[len(result.Problems)-1]; !strings.Contains(last.Message, "metalstrap retry") {
		t.Errorf("the problems are %v", result.Problems)
	}
}

func TestAnInspectionKeepsAwayFromAnInstallsServers(t *testing.T) {
	inspect := func(request Request, names ...string) (func(journal.Entry) bool, error) {
		options := InspectOptions{Request: request, Hosts: names}
		config, err := options.configToInspect()
		must.Succeed(t, err)
		return options.guardInspection(t.Context(), config)
	}
	request := newRequest(t)
	// These are what an inspection that was killed before the install has yet to put back.
	var cutShort []journal.Entry
	for _, h := range request.Directory.Config.Hosts {
		record := host.Record{BootMAC: h.BootMAC, Original: &host.Original{BMC: h.BMC.Address.Text}}
		cutShort = append(cutShort, journal.Entry{Record: record})
	}
	record(t, request, host.Deployed, nil)

	_, err := inspect(request, "m0")
	expectCause(t, "an installed host", err, AlreadyManaged)
	installHas, err := inspect(request, "w0")
	must.Succeed(t, err)
	if !installHas(cutShort[0]) || installHas(cutShort[1]) {
		t.Error("only the server that has not been installed since may be put back")
	}

	must.Write(t, request.Folder.Path(journal.FileName), "damaged")
	installHas, err = inspect(request, "m0")
	must.Succeed(t, err)
	if !installHas(cutShort[1]) {
		t.Error("a server is put back although the journal can't tell whose it is")
	}
	request.Policy.TakeOver = []string{"m0"}
	_, err = inspect(request, "m0")
	expectCause(t, "--take-over beside a damaged journal", err, JournalRefused)
}

func TestAWorkerThatWasGivenUpMayRunInTheCluster(t *testing.T) {
	request := newRequest(t)
	w0 := request.Directory.Config.Hosts[1]
	w0.Install = true
	var g guard
	if !g.isYetToBoot(w0) {
		t.Error("a worker with no record doesn't count")
	}
	g.state.Hosts = map[host.ID]journal.Entry{"w0": {Record: host.Record{ID: "w0", BootMAC: w0.BootMAC, Left: "late"}}}
	if g.isYetToBoot(w0) {
		t.Error("a worker that was given up counts")
	}
}
