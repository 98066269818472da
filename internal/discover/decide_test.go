package discover

import (
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

const (
	threeMasters = "master-0 master, master-1 master, master-2 master"
	hostsKey     = "platform:\n  baremetal:\n    hosts:\n"
)

func TestNamesAndRoles(t *testing.T) {
	for name, c := range map[string]struct {
		config string
		rows   []string
		want   string
	}{
		"the control plane first": {"", []string{"b0", "b1", "b2", "b3"}, threeMasters + ", worker-0 worker"},
		"by the config's replicas": {
			"controlPlane: {replicas: 2}\narbiter: {replicas: 1}\n", []string{"b0", "b1", "b2", "b3"},
			"master-0 master, master-1 master, arbiter-0 arbiter, worker-0 worker",
		},
		"a later row's role and name are kept for it": {
			"controlPlane: {replicas: 1}\n", []string{"b0", "b1,worker-0,master"}, "worker-1 worker, worker-0 master",
		},
		"a server named as a worker is none of the masters": {
			"", []string{"b0,ocp-worker1", "b1,networker"}, "ocp-worker1 worker, networker master",
		},
		"the config's hosts come first": {
			"controlPlane: {replicas: 2}\n" + hostsKey + "    - {name: master-0, role: master, bmc: {address: other}}\n",
			[]string{"b0", "b1"}, "master-1 master, worker-0 worker",
		},
		"a MAC that another BMC's host has": {
			hostsKey + "    - {name: a, role: worker, bootMACAddress: '" + macOf(9, 0) + "', bmc: {address: other}}\n",
			[]string{"b0,,," + macOf(9, 0)}, "master-0 master listed-mac-not-seen listed-mac-is-anothers",
		},
		"a name that another BMC has": {
			hostsKey + "    - {name: a, role: master, bmc: {address: other}}\n", []string{"b0,a"}, "a master name-taken",
		},
	} {
		result, _ := write(t, c.config, read(t, c.rows...))
		expect(t, name, outline(result), c.want)
	}
}

func TestANewConfigLacksOnlyWhatNoBMCKnows(t *testing.T) {
	readings := read(t, "b0,,master", "b1,,worker")
	for _, r := range readings {
		r.Surveys[0].Architecture = "aarch64"
	}
	_, text := write(t, "", readings)
	_, problems := installconfig.Parse([]byte(text))
	var gaps []string
	for _, problem := range problems {
		gaps = append(gaps, problem.Path)
	}
	expect(t, "the gaps", strings.Join(gaps, " "), "baseDomain metadata.name pullSecret "+
		"networking.machineNetwork[0].cidr platform.baremetal.apiVIPs[0] platform.baremetal.ingressVIPs[0]")

	for _, value := range []string{"test", "c", `'{"auths":{}}'`, `""`, "192.0.2.0/24", "192.0.2.5", "192.0.2.6"} {
		text = strings.Replace(text, "''", value, 1)
	}
	config, problems := installconfig.Parse([]byte(text))
	must.Succeed(t, problems.Err())
	expect(t, "the architecture", config.Architecture, "aarch64")
	expect(t, "the provisioning network", config.Provisioning.Mode, installconfig.Disabled)
}

func TestABMCThatWasDownTakesItsOwnPlaceLater(t *testing.T) {
	readings := read(t, "b0", "b1", "b2", "b3")
	readings[1].Failure = &bmc.Error{Cause: bmc.NoAnswer}
	result, text := write(t, "", readings)
	expect(t, "at first", outline(result), "master-0 master, master-1 master no-answer, master-2 master, worker-0 worker")
	expect(t, "hosts written", strings.Count(text, "bootMACAddress"), 3)
	expect(t, "the error", result.Err().Error(), "1 of 4 left out: line 3 (no-answer)")

	readings[1].Failure = nil
	result, text = write(t, text, readings)
	expect(t, "later", outline(result), threeMasters+", worker-0 worker")
	expect(t, "hosts added", len(result.Edit.Add), 1)
	_, again := write(t, text, readings)
	expect(t, "a third run", again, text)
}

func TestTheConfigKeepsWhatItSaysAndGetsWhatItLacks(t *testing.T) {
	before := hostsKey + `    - name: by-address
      hardwareProfile: dell
      bmc: {address: "ipmi://B0", username: root, password: secret}
    - name: by-mac
      bootMACAddress: ` + macOf(1, 1) + `
      rootDeviceHints: {deviceName: /dev/sdb}
      bmc: {address: "redfish://192.0.2.1", username: root, password: secret}
    - name: by-name
`
	result, after := write(t, before, read(t, "b0", "b1", "b2,by-name"))
	expect(t, "hosts", outline(result), "by-address master, by-mac master config-differs, by-name master")
	want := strings.Replace(before, "    - name: by-mac", "      bootMACAddress: '"+macOf(0, 0)+"'\n    - name: by-mac", 1)
	expect(t, "the config", after, want+`      bootMACAddress: '`+macOf(2, 0)+`'
      bmc:
        address: redfish-virtualmedia://b2/redfish/v1/Systems/1
        username: root
        password: secret
      rootDeviceHints:
        serialNumber: DISK2
`)
}

func TestAChassisGivesAHostForEachServer(t *testing.T) {
	readings := read(t, "b0,sled.example.com,,"+macOf(1, 1))
	second := healthy(1)
	second.SystemPath, second.System = "/redfish/v1/Systems/2", readings[0].Surveys[0].System
	readings[0].Surveys = append(readings[0].Surveys, second)
	result, text := write(t, "", readings)
	expect(t, "hosts", outline(result), "sled-0.example.com master, sled-1.example.com master")
	expect(t, "MACs", result.Hosts[0].BootMAC+" "+result.Hosts[1].BootMAC, macOf(0, 0)+" "+macOf(1, 1))
	must.Contain(t, text, "b0/redfish/v1/Systems/1", "b0/redfish/v1/Systems/2")
	_, again := write(t, text, readings)
	expect(t, "a second run", again, text)
}

func TestOneServerUnderTwoAddressesIsWrittenOnce(t *testing.T) {
	readings := read(t, "b0", "192.0.2.1", "b2")
	readings[1].Surveys = readings[0].Surveys
	result, _ := write(t, "", readings)
	expect(t, "hosts", outline(result), "master-0 master, listed-twice, master-1 master")
	expect(t, "hosts added", len(result.Edit.Add), 2)
}

func TestOnlyUsableDisksAreOfferedAsComments(t *testing.T) {
	readings := read(t, "b0")
	readings[0].Surveys[0].Drives = []bmc.Drive{
		sata("A", 480), {SerialNumber: "B", Protocol: "SAS", SizeBytes: 1 << 40}, {SerialNumber: "USB1", Protocol: "USB"},
	}
	_, text := write(t, "", readings)
	_, comments, _ := strings.Cut(text, "password: secret\n")
	expect(t, "the comments", comments, `      # Uncomment the one disk to overwrite:
      # rootDeviceHints: {serialNumber: "A"}  # 447 GiB, SATA SSD, serial number A
      # (no identifier is known) 1.0 TiB, SAS, serial number B
`)
}
