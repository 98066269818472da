package e2e

import (
	"bytes"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestPromise9AServerThatIsNotOursIsLeftAsItWasFound(t *testing.T) {
	t.Parallel()
	hosts, h := masters("running", "unread", "stranger", "running-stranger", "bonded-stranger")
	strangers := hosts[2:]
	for i, stranger := range strangers {
		// Only a boot can show that these are other servers, as their BMCs list no NIC.
		stranger.Spec.BMC.MACs, stranger.Spec.BMC.BootModes = []string{}, []string{"Legacy", "UEFI"}
		stranger.MAC = fmt.Sprint("02:00:00:00:01:0", i)
	}
	bondByName(h["bonded-stranger"])
	var onlyIronicReads atomic.Bool
	h["unread"].Spec.BMC.Middleware = failing(1000, func(r *http.Request) bool {
		return onlyIronicReads.Load() && !strings.HasPrefix(r.UserAgent(), "python-requests/")
	})
	r := rig.ForTest(t, rig.Options{Hosts: hosts})
	h["bonded-stranger"].SetFaults(lab.Faults{NoProbeReport: true})
	for _, name := range []string{"running", "unread", "running-stranger"} {
		r.Must(h[name].BMC.PowerOn())
	}

	daemon := r.Serve("--take-over", "running-stranger")
	status := awaitSettled(r)
	for _, name := range []string{"running", "unread"} {
		expectBlocked(t, status.Host(name), "is on", h[name].BMC.Options().Serial, "--take-over")
		r.Must(h[name].CheckUntouched())
	}
	for _, stranger := range strangers {
		expectBlocked(t, status.Host(stranger.Name), stranger.MAC, "has been put back")
		expectAsFound(t, stranger, stranger.Name == "running-stranger")
	}

	// Neither a restart nor a skipped check lifts any of these blocks, even where only Ironic can read the power.
	daemon.Stop()
	writes := r.BMCWrites()
	onlyIronicReads.Store(true)
	r.Serve("--take-over", "running-stranger", "--skip-check", "bmc,power,identity")
	status = awaitSettled(r)
	for _, host := range hosts {
		expectBlocked(t, status.Host(host.Name), "server")
	}
	if r.BMCWrites() != writes {
		t.Errorf("the restart made %d writes", r.BMCWrites()-writes)
	}

	expectCommand(t, r, 0, "retry running --take-over")
	r.AwaitHost("running", "deployed")
	r.ExpectInstalled("running")
	r.Must(h["unread"].CheckUntouched())
}

// bondByName gives the boot MAC to a bond whose ports are named, so that any server would show it.
func bondByName(h *rig.Host) {
	for i := range h.Spec.NICs {
		h.Spec.NICs[i].NoPermanentMAC = true
	}
	h.Extra = rig.Object{"networkConfig": rig.Object{"interfaces": []rig.Object{{
		"name": "bond0", "type": "bond", "mac-address": h.MAC,
		"link-aggregation": rig.Object{"mode": "active-backup", "port": []string{"eno1", "eno2"}},
		"ipv4":             rig.Object{"enabled": true, "dhcp": true},
	}}}}
}

// expectAsFound is for a server that was in legacy mode.
func expectAsFound(t *testing.T, h *rig.Host, wasOn bool) {
	t.Helper()
	expectNoDiskWrite(t, h)
	expectAgentBoots(t, h, 1)
	inAgent := h.History().State == lab.InAgent
	got := fmt.Sprint(h.PoweredOn(), inAgent, h.BMC.Inserted(), h.BMC.BootMode(), h.BMC.BootDevice())
	if want := fmt.Sprint(wasOn, false, "", "Legacy", redfish.NoOverride); got != want {
		t.Errorf("%s's power, agent, CD, boot mode and boot device are %q, want %q", h.Name, got, want)
	}
}

func swapBMCs(a, b *rig.Host) {
	a.Address, a.Password = b.Port.Address(b.Driver), b.Spec.BMC.Password
	b.Address, b.Password = a.Port.Address(a.Driver), a.Spec.BMC.Password
}

func TestSwappedEntriesWriteNothingAndOneRetryCorrectsThemAll(t *testing.T) {
	t.Parallel()
	hosts := rig.Hosts(5, 1)
	// These two can only be found out by booting them.
	unlisted := hosts[3:5]
	unlisted[0].Spec.BMC.MACs, unlisted[1].Spec.BMC.MACs = []string{}, []string{}
	r := rig.ForTest(t, rig.Options{Hosts: hosts})
	worker := r.Host("w0")
	swapBMCs(hosts[0], hosts[1])
	swapBMCs(hosts[2], worker)
	swapBMCs(unlisted[0], unlisted[1])
	r.Must(r.WriteConfig())

	r.Serve()
	status := awaitSettled(r)
	for name, words := range map[string]string{
		"m0": "m0 and m1 are swapped", "m1": "m0 and m1 are swapped", "m2": "m2 and w0 are swapped",
		"m3": "It is the server of m4", "m4": "It is the server of m3",
	} {
		expectBlocked(t, status.Host(name), words)
		expectNoDiskWrite(t, r.Host(name))
	}
	for _, h := range []*rig.Host{hosts[0], hosts[1], hosts[2], worker} {
		r.Must(h.CheckUntouched())
	}

	for _, h := range hosts {
		h.Address, h.Password = "", ""
	}
	worker.Hints = rig.Object{"serialNumber": "ADDED-LATER"}
	r.Edit = func(config rig.Object) {
		platform := rig.Platform(config)
		platform["provisioningNetwork"], platform["provisioningNetworkCIDR"] = "Managed", "198.51.100.0/24"
	}
	r.Must(r.WriteConfig())
	expectCommand(t, r, 2, "retry --all", "can't change the provisioning network")
	r.Edit = func(config rig.Object) { rig.Platform(config)["additionalNTPServers"] = []string{"ntp.lab.test"} }
	r.Must(r.WriteConfig())
	expectCommand(t, r, 0, "retry --all", "m0 is being tried again", "m4 is being tried again")

	r.AwaitDone()
	r.ExpectInstalled()
	boots := hosts[0].History().Boots
	if !strings.Contains(agentFiles(t, boots[0]), "ntp.lab.test") {
		t.Error("the boot image lacks the corrected config's time server")
	}
	records := handoffRecords(t, r)
	for _, h := range hosts {
		// The keys are in alphabetical order.
		own := "address: " + regexp.QuoteMeta(h.Port.Address(h.Driver)) + `\n(.*\n){1,3}.*bootMACAddress: "?` + h.BootMAC()
		if !regexp.MustCompile(own).MatchString(records) {
			t.Errorf("no record has %s's BMC address with its MAC:\n%s", h.Name, records)
		}
	}
	must.Contain(t, records, "ADDED-LATER")
}

func handoffRecords(t *testing.T, r *rig.Test) string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(r.StateDir, "handoff", "*"))
	r.Must(err)
	var records bytes.Buffer
	for _, file := range files {
		text, err := os.ReadFile(file)
		r.Must(err)
		records.Write(text)
	}
	return records.String()
}

func TestPromise5OnlyTheHolderOfAHostsPresentBootImageCanActAsItsAgent(t *testing.T) {
	t.Parallel()
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(1, 0)})
	h := r.Hosts[0]
	h.SetFaults(lab.Faults{AgentNeverCalls: true})
	awaitImage := func(boots int) {
		r.AwaitStatus("the agent's image to be pulled", func(s rig.Status) bool {
			return h.History().LiveBoots() == boots && strings.Contains(s.Host("m0").JSON, "agent-image-pulled")
		})
	}
	r.Serve()
	awaitImage(1)
	firstImage := h.BMC.Inserted()
	firstPath := regexp.MustCompile(`api_url = (\S+)`).FindStringSubmatch(agentFiles(t, h.History().Boots[0]))[1]
	expectCommand(t, r, 0, "retry m0")
	awaitImage(2)

	inventory := fmt.Sprintf(
		`{"inventory": {"hostname": "impostor", "interfaces": [{"name": "eth0", "mac_address": %q}]}}`,
		h.BootMAC())
	for _, base := range []string{"https://" + r.IronicAddress(), firstPath} {
		for _, call := range [][3]string{
			{http.MethodPost, "/v1/continue_inspection", inventory},
			{http.MethodGet, "/v1/lookup?addresses=" + h.BootMAC()},
			{http.MethodPost, "/v1/heartbeat/1be26c0b-03f2-4d2e-ae87-c02d7f33c123", "{}"},
			{http.MethodGet, "/v1/nodes"},
		} {
			if code := send(t, call[0], base+call[1], call[2]); code != http.StatusNotFound {
				t.Errorf("%s %s%s: %d", call[0], base, call[1], code)
			}
		}
	}
	if code := replyTo(t, firstImage); code != http.StatusNotFound {
		t.Errorf("the first attempt's image: %d", code)
	}
	if code := replyTo(t, "https://"+r.IronicAddress()+"/v1"); code != http.StatusOK {
		t.Errorf("keepalived's probe: %d", code)
	}
	if status, err := r.Status(); err != nil || strings.Contains(status.JSON, "impostor") {
		t.Errorf("%v: %s", err, status.JSON)
	}
	expectNoDiskWrite(t, h)
}

func send(t *testing.T, method, url, body string) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	must.Succeed(t, err)
	request.Header.Set("Content-Type", "application/json")
	client := http.Client{
		Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
	}
	reply, err := client.Do(request)
	must.Succeed(t, err)
	reply.Body.Close()
	return reply.StatusCode
}

// agentFiles returns all the files that a boot's Ignition holds, as one text.
func agentFiles(t *testing.T, boot lab.Boot) string {
	t.Helper()
	var files strings.Builder
	for _, match := range regexp.MustCompile(`data:;base64,([^"]*)`).FindAllSubmatch(boot.Files["config.ign"], -1) {
		text, err := base64.StdEncoding.DecodeString(string(match[1]))
		must.Succeed(t, err)
		files.Write(text)
	}
	return files.String()
}
