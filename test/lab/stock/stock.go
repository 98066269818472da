// Package stock makes a bootstrap.ign with the names and the shapes of the one that
// openshift-install writes for bare metal. Its scripts do nothing.
package stock

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// The MACs that the installer picked for the bootstrap VM.
const (
	ExternalMAC     = "52:54:00:e0:00:01"
	ProvisioningMAC = "52:54:00:f0:00:02"
)

// Options vary the file.
type Options struct {
	Version      string // default 3.2.0
	ReleaseImage string
	// StaticAddress, with its prefix length, is the VM's on the external network.
	StaticAddress string
	// Masters and Workers map a host's name to its boot MAC.
	Masters, Workers map[string]string
	// Files and Units, by path and by name, are added, or replace the stock ones.
	Files, Units map[string]string
}

type object = map[string]any

// Ignition returns the text of bootstrap.ign.
func Ignition(o Options) string {
	files, units := commonFiles(o), commonUnits()
	maps.Copy(files, StackFiles())
	maps.Copy(units, StackUnits())
	maps.Copy(files, hostManifests(o))
	maps.Copy(files, o.Files)
	maps.Copy(units, o.Units)

	fileList := []object{{"path": "/etc/motd", "append": []object{inline("This is the bootstrap node.\n")}}}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		fileList = append(fileList, object{"path": path, "overwrite": true, "mode": 0o555, "contents": inline(files[path])})
	}
	var unitList []object
	for _, name := range slices.Sorted(maps.Keys(units)) {
		unit := object{"name": name, "contents": units[name]}
		if name == "progress.service" || name == "master-bmh-update.service" {
			unit["enabled"] = true
		}
		unitList = append(unitList, unit)
	}
	text, _ := json.Marshal(object{
		"ignition": object{"version": cmp.Or(o.Version, "3.2.0")},
		"storage":  object{"files": fileList},
		"systemd":  object{"units": unitList},
	})
	return string(text)
}

func inline(text string) object {
	return object{"source": "data:text/plain;charset=utf-8;base64," + base64.StdEncoding.EncodeToString([]byte(text))}
}

func script(lines string) string { return "#!/bin/sh\n" + lines + "\n" }

func service(name, settings string) string {
	return fmt.Sprintf("[Service]\nExecStart=/usr/local/bin/%s.sh\n%s\n[Install]\nWantedBy=multi-user.target\n", name, settings)
}

func commonFiles(o Options) map[string]string {
	keyfile := "\n"
	if o.StaticAddress != "" {
		keyfile = fmt.Sprintf("\n[connection]\ntype=ethernet\n[ethernet]\nmac-address=%s\n\n[ipv4]\nmethod=manual\naddresses=%s\ndns=\n", ExternalMAC, o.StaticAddress)
	}
	return map[string]string{
		"/etc/NetworkManager/system-connections/nmconnection": keyfile,

		"/usr/local/bin/release-image-download.sh": script("RELEASE_IMAGE=" + o.ReleaseImage),
		"/usr/local/bin/bootkube.sh":               script(": image_for baremetal-runtimecfg"),
		"/usr/local/bin/report-progress.sh":        script(":"),
		"/usr/local/bin/installer-gather.sh":       script("for unit in bootkube ironic master-bmh-update; do :; done"),

		"/opt/openshift/tls/ironic/tls.crt":                                         "a certificate\n",
		"/opt/openshift/openshift/99_baremetal-provisioning-config.yaml":            "apiVersion: metal3.io/v1alpha1\nkind: Provisioning\n",
		"/opt/openshift/openshift/99_openshift-cluster-api_master-machines-0.yaml":  "apiVersion: machine.openshift.io/v1beta1\nkind: Machine\n",
		"/opt/openshift/openshift/99_openshift-cluster-api_host-bmc-secrets-0.yaml": "apiVersion: v1\nkind: Secret\n",
	}
}

func commonUnits() map[string]string {
	return map[string]string{
		"bootkube.service": service("bootkube", ""),
		"progress.service": "[Unit]\nWants=bootkube.service\nAfter=bootkube.service\n" + service("report-progress", "Restart=on-failure"),
	}
}
