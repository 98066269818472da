package handoff_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/handoff"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/test/lab/cluster"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func TestASparesRecordGetsTheValuesThatOnlyTheConfigGives(t *testing.T) {
	r := newRig(t, newSite(1, 0, 3))
	r.runInstaller()
	r.patch(cluster.Hosts, "w0", "spec: {hardwareProfile: unknown, raid: {hardwareRAIDVolumes: [{level: '1'}]}}")
	r.patch(cluster.Hosts, "w1", "spec: {rootDeviceHints: {model: the-manifests}}")
	// The config's WWNs are put into lower case as they are read, and the installer's are not.
	r.patch(cluster.Hosts, "w2", `spec: {rootDeviceHints: {wwn: "0x5000C5"}}`)
	r.Hosts[3].Hints = &host.Hints{WWN: "0x5000c5"}
	w0 := &r.Hosts[1]
	w0.Hints = &host.Hints{WWN: "0x5000", Rotational: new(false)}
	w0.HardwareProfile = "libvirt"
	w0.BMC.DisableCertificateVerification = true
	w0.NetworkConfig = []byte("interfaces: []")

	must.Succeed(t, r.apply())

	r.checkHandedOff()
	for path, want := range map[string]string{
		"rootDeviceHints":                    "map[rotational:false wwn:0x5000]",
		"hardwareProfile":                    "libvirt",
		"bmc.disableCertificateVerification": "true",
		"bmc.address":                        w0.BMC.Address.Text,
		"preprovisioningNetworkDataName":     "w0-network-config-secret",
		"raid.hardwareRAIDVolumes":           "[map[level:1]]",
	} {
		equal(t, want, cluster.Text(r.get(cluster.Hosts, "w0"), strings.Split("spec."+path, ".")...))
	}
	equal(t, "map[model:the-manifests]", cluster.Text(r.get(cluster.Hosts, "w1"), "spec", "rootDeviceHints"))
}

func TestAValueThatDiffersFromTheConfigIsNamedWithTheCommandThatCuresIt(t *testing.T) {
	const systems = "127.0.0.1/redfish/v1/Systems/"
	for change, want := range map[string]string{
		`bootMACAddress: "52:54:00:FF:FF:FF"`: `bootMACAddress "52:54:00:ff:ff:ff", but the config gives "52:54:00:ab:00:01"`,
		`bootMode: legacy`:                    `bootMode "legacy", but the config gives "UEFI"`,
		`architecture: aarch64`:               `architecture "aarch64", but the config gives "x86_64"`,
		`rootDeviceHints: {model: old}`:       `rootDeviceHints {"model":"old"}, but the config gives {"wwn":"0x5000"}`,

		`bmc: {address: "redfish://` + systems + `1"}`:             `bmc.address "redfish://` + systems + `1", but`,
		`bmc: {address: "redfish+https://` + systems + `0/"}`:      "the bmc.address of the config's host m0",
		`bmc: {address: "redfish://admin:canary@` + systems + `"}`: systems + `", but`,
	} {
		t.Run(change, func(t *testing.T) {
			r := newRig(t, newSite(1, 0, 1))
			r.runInstaller()
			r.Hosts[1].Hints = &host.Hints{WWN: "0x5000"}
			r.patch(cluster.Hosts, "w0", "{metadata: {finalizers: [baremetalhost.metal3.io]}, spec: {"+change+"}}")

			err := r.apply()

			failsWith(t, err, "BareMetalHost w0 has ")
			failsWith(t, err, want)
			equal(t, false, strings.Contains(err.Error(), "canary"))
			equal(t, true, cluster.IsPaused(r.get(cluster.Hosts, "w0")))
			r.followAdvice(err)
			must.Succeed(t, r.apply())
			r.checkHandedOff()
		})
	}
}

func TestTheHandOffReplacesItsOwnSparesAfterTheConfigIsCorrected(t *testing.T) {
	for name, correct := range map[string]func(w0, w1 *host.Host){
		"swapped BMCs": func(w0, w1 *host.Host) { w0.BMC, w1.BMC = w1.BMC, w0.BMC },
		"another MAC":  func(w0, _ *host.Host) { w0.BootMAC = "52:54:00:ff:ff:ff" },
		"another name": func(w0, _ *host.Host) { w0.Name = "renamed" },
		"no hints":     func(w0, _ *host.Host) { w0.Hints = nil },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, newSite(1, 0, 2))
			r.Hosts[1].Hints = &host.Hints{WWN: "0x5000"}
			ctx, kill := context.WithCancel(r.ctx)
			defer kill()
			r.SetHooks(cluster.Hooks{After: func(request cluster.Request) bool {
				if strings.HasSuffix(request.Path, string(cluster.Provisionings)) {
					kill()
				}
				return ctx.Err() != nil
			}})
			failsWith(t, r.records(t).Apply(ctx, r.kubeconfig, handoff.Progress{}), context.Canceled.Error())
			r.SetHooks(cluster.Hooks{})
			correct(&r.Hosts[1], &r.Hosts[2])

			must.Succeed(t, r.apply())

			r.checkHandedOff()
			records, err := r.List(r.ctx, cluster.Hosts)
			must.Succeed(t, err)
			equal(t, len(r.Hosts), len(records))
			for _, h := range r.Hosts {
				record := r.get(cluster.Hosts, h.Name)
				equal(t, h.BootMAC, cluster.Text(record, "spec", "bootMACAddress"))
				equal(t, h.BMC.Address.Text, cluster.Text(record, "spec", "bmc", "address"))
				equal(t, h.Hints != nil, cluster.Text(record, "spec", "rootDeviceHints") != "")
			}
		})
	}
}

func TestNoRecordsAreMadeForTwoHostsThatAreOneServer(t *testing.T) {
	s := newSite(1, 0, 1)
	s.Hosts[1].BMC = s.Hosts[0].BMC
	_, err := handoff.Build(s.Config, infraID, s.inventories)
	failsWith(t, err, "m0 and w0 have the same boot MAC or BMC")
}

func TestPromise2AHostWithNoInventoryIsHandedOffSafely(t *testing.T) {
	r := newRig(t, workerSite(1, 0))
	r.inventories = nil
	r.Hosts[1].NetworkConfig = []byte("interfaces: [{name: eno1, ipv4: {address: [{ip: 192.0.2.77}]}}]")
	r.guard()
	must.Succeed(t, r.apply())
	r.checkHandedOff()
	w0 := r.get(cluster.Hosts, "w0")
	equal(t, "w0", cluster.Text(w0, "status", "hardware", "hostname"))
	must.Contain(t, cluster.Text(w0, "status", "hardware", "nics"), "192.0.2.77", r.Hosts[1].BootMAC)
	var warned []string
	for _, warning := range r.records(t).Warnings() {
		warned = append(warned, fmt.Sprint(warning.Host, " ", warning.Cause))
	}
	equal(t, []string{"m0 handoff-no-inventory", "w0 handoff-no-inventory"}, warned)
}

func TestAManifestsLabelsAndAnnotationsAreCarriedOverUnlessHarmful(t *testing.T) {
	for _, installerRan := range []bool{false, true} {
		r := newRig(t, workerSite(1, 1))
		r.HostMetadata = map[string]installconfig.HostMetadata{}
		for _, h := range r.Hosts {
			r.HostMetadata[h.Name] = installconfig.HostMetadata{
				Labels: map[string]string{"rack": h.Name, "installer.openshift.io/role": "control-plane"},
				Annotations: map[string]string{
					"owner": "team a", pausedAnnotation: "", statusAnnotation: "{", "reboot.metal3.io/held": "",
				},
			}
		}
		if installerRan {
			r.runInstaller()
		}
		must.Succeed(t, r.apply())
		r.checkHandedOff()
		for _, h := range r.Hosts {
			// A spare's record that exists is the manifest itself.
			if h.Install || !installerRan {
				record := r.get(cluster.Hosts, h.Name)
				equal(t, h.Name, record.GetLabels()["rack"])
				equal(t, "team a", record.GetAnnotations()["owner"])
				equal(t, h.IsControlPlane(), record.GetLabels()["installer.openshift.io/role"] != "")
				equal(t, h.Install, record.GetAnnotations()[statusAnnotation] != "")
			}
		}
	}
}
