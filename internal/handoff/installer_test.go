package handoff_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/test/lab/cluster"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

// installersHost is a host as openshift-install generates it. On the control plane, that shape gets reinstalled.
func (r *rig) installersHost(h host.Host) *cluster.Record {
	metadata, spec := fmt.Sprintf("annotations: {%s: ''}", pausedAnnotation), ""
	if h.IsControlPlane() {
		metadata = "labels: {installer.openshift.io/role: control-plane}"
		spec = fmt.Sprintf(`customDeploy: {method: install_coreos}, userData: {name: master-user-data-managed},
  consumerRef: {apiVersion: machine.openshift.io/v1beta1, kind: Machine, namespace: openshift-machine-api, name: %s}`,
			h.MachineName(infraID))
	}
	return r.parse(fmt.Sprintf(`
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata: {name: %s, %s}
spec: {online: true, bootMACAddress: %q, bmc: {address: %q, credentialsName: %[1]s-bmc-secret}, %[5]s}`,
		h.Name, metadata, strings.ToUpper(h.BootMAC), h.BMC.Address.Text, spec))
}

func (r *rig) installersMachine(name, provider string) *cluster.Record {
	return r.parse(fmt.Sprintf(`
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata: {name: %s, labels: {machine.openshift.io/cluster-api-machine-role: master}}
spec: {providerSpec: {value: {%s}}}`, name, provider))
}

func (r *rig) installersMachineSet(replicas int) *cluster.Record {
	return r.parse(fmt.Sprintf(`
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata: {name: %s}
spec: {replicas: %d, selector: {matchLabels: {machine.openshift.io/cluster-api-machineset: %[1]s}}}`,
		machineSet, replicas))
}

func (r *rig) runInstaller() {
	for _, h := range r.Hosts {
		r.create(cluster.Hosts, r.installersHost(h))
		r.create(cluster.Secrets, r.parse(fmt.Sprintf(
			`{apiVersion: v1, kind: Secret, metadata: {name: %s-bmc-secret},
  stringData: {username: admin, password: mistyped, note: kept}}`, h.Name)))
		if h.IsControlPlane() {
			r.create(cluster.Machines, r.installersMachine(h.MachineName(infraID),
				`customDeploy: {method: install_coreos}, image: {url: "", checksum: ""}, hostSelector: {}`))
		}
	}
	r.create(cluster.MachineSets, r.installersMachineSet(7))
	r.create(cluster.Provisionings, r.parse(
		`{apiVersion: metal3.io/v1alpha1, kind: Provisioning, metadata: {name: provisioning-configuration},
  spec: {provisioningNetwork: Unmanaged}}`))
}

func TestPromise2TheInstallersRecordsAreMadeSafe(t *testing.T) {
	r := newRig(t, newSite(3, 0, 2))
	r.runInstaller()
	r.patch(cluster.Hosts, "m0", `spec: {rootDeviceHints: {deviceName: /dev/mistyped}, description: kept,
  bmc: {disableCertificateVerification: true}}`)
	r.Hosts[0].Hints = &host.Hints{WWN: "0x5000"}
	before, writes := r.versions(), r.writes()
	r.guard()

	must.Succeed(t, r.apply())

	r.checkHandedOff()
	for name, version := range r.versions() {
		stays := strings.HasPrefix(name, "machine") || strings.HasPrefix(name, "provisionings")
		if stays != (version == before[name]) {
			t.Errorf("%s went from version %s to %s", name, before[name], version)
		}
	}
	all := writes()
	equal(t, []string{"PATCH baremetalhosts/m0", "PATCH baremetalhosts/m1", "PATCH baremetalhosts/m2"}, all[:3])
	last := slices.Sorted(slices.Values(all[len(all)-2:]))
	equal(t, []string{"PATCH baremetalhosts/w0", "PATCH baremetalhosts/w1"}, last)

	m0, secret := r.get(cluster.Hosts, "m0"), r.get(cluster.Secrets, "w1-bmc-secret")
	equal(t, "map[wwn:0x5000]", cluster.Text(m0, "spec", "rootDeviceHints"))
	equal(t, "kept", cluster.Text(m0, "spec", "description"))
	equal(t, "", cluster.Text(m0, "spec", "bmc", "disableCertificateVerification"))
	equal(t, "m0.demo.example", cluster.Text(m0, "status", "hardware", "hostname"))
	equal(t, base64.StdEncoding.EncodeToString([]byte(password)), cluster.Text(secret, "data", "password"))
	equal(t, "a2VwdA==", cluster.Text(secret, "data", "note"))
}

func TestHostsReorderedSinceTheInstallerRanGetOneMachineEach(t *testing.T) {
	r := newRig(t, newSite(2, 0, 0))
	r.runInstaller()
	r.Hosts[0].MachineIndex, r.Hosts[1].MachineIndex = 1, 0
	r.guard()
	must.Succeed(t, r.apply())
	r.checkHandedOff()
}

func TestHostsThatAreNotInTheConfigAreLeftAlone(t *testing.T) {
	r := newRig(t, newSite(1, 0, 1))
	r.runInstaller()
	r.Hosts = r.Hosts[:1]
	before := r.versions()["baremetalhosts/w0"]
	must.Succeed(t, r.apply())
	equal(t, before, r.versions()["baremetalhosts/w0"])
}

func TestPromise2RecordsThatDisagreeWithTheConfigStopTheHandOff(t *testing.T) {
	const otherMAC = "52:54:00:ff:ff:ff"
	machine := infraID + "-master-0"
	for _, test := range []struct {
		name, want string
		disagree   func(*rig)
	}{
		{"our name with another MAC", "m0 has bootMACAddress", func(r *rig) { r.Hosts[0].BootMAC = otherMAC }},
		{"our MAC under another name", "m0 has the bootMACAddress of the config's host renamed", func(r *rig) {
			r.Hosts[0].Name = "renamed"
		}},
		{"our BMC under another name and MAC", "m0 has the bmc.address of the config's host renamed", func(r *rig) {
			r.Hosts[0].Name, r.Hosts[0].BootMAC = "renamed", otherMAC
		}},
		{"a worker with another MAC", "w0 has bootMACAddress", func(r *rig) { r.Hosts[2].BootMAC = otherMAC }},
		{"a worker that is the installer's master", "w0 is a control-plane host", func(r *rig) {
			r.patch(cluster.Hosts, "w0", `metadata: {labels: {installer.openshift.io/role: control-plane}}`)
		}},
		{"a Machine with another method", "would have m0 wiped", func(r *rig) {
			r.patch(cluster.Machines, machine, `spec: {providerSpec: {value: {customDeploy: {method: other}}}}`)
		}},
		{"a Machine with an image", "would have m0 wiped", func(r *rig) {
			r.patch(cluster.Machines, machine, `spec: {providerSpec: {value: {image: {url: "http://127.0.0.1/os"}}}}`)
		}},
		{"a Machine being deleted", "would have m0 wiped", func(r *rig) { r.startDeleting(cluster.Machines, machine) }},
		{"a Machine of another infraID", "demo-other-master-0 would have 0 hosts", func(r *rig) {
			r.create(cluster.Machines, r.installersMachine("demo-other-master-0", "customDeploy: {method: install_coreos}"))
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			r := newRig(t, newSite(2, 0, 1))
			r.runInstaller()
			test.disagree(r)
			writes := r.writes()

			failsWith(t, r.apply(), test.want)

			equal(t, []string{"PATCH baremetalhosts/m0", "PATCH baremetalhosts/m1"}, writes())
			for _, name := range []string{"m0", "m1", "w0"} {
				equal(t, true, cluster.IsPaused(r.get(cluster.Hosts, name)))
			}
		})
	}
}

func TestRemovingARecordAsTheErrorSaysResumesTheHandOff(t *testing.T) {
	r := newRig(t, newSite(1, 0, 0))
	r.runInstaller()
	r.patch(cluster.Hosts, "m0", `metadata: {finalizers: [baremetalhost.metal3.io]}`)
	r.Hosts[0].Name = "renamed"
	r.followAdvice(r.apply())
	must.Succeed(t, r.apply())
	r.checkHandedOff()
}
