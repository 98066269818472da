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
	"time"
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
	StaticAddress, StaticGateway, StaticDNS string
	// Certificates are made anew unless they are given.
	Certificates Certificates
	// InstallConfig is the text that the installer was given. Each of its hosts, which must have roles, gets a manifest.
	InstallConfig string
	// Masters and Workers are more hosts. They map a name to a boot MAC.
	Masters, Workers map[string]string
	// OSStream labels the hosts, as the installer does from 4.22.
	OSStream string
	// EditManifest changes a host's manifest, as a user may before creating the Ignition configs.
	EditManifest func(host, manifest string) string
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
	if o.Certificates == nil {
		o.Certificates = NewCertificates(time.Now())
	}
	for name, text := range o.Certificates {
		files["/opt/openshift/tls/"+name] = text
	}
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
	return fmt.Sprintf("[Service]\nExecStart=/usr/local/bin/%s.sh\n%s\n[Install]\nWantedBy=multi-user.target\n",
		name, settings)
}

func commonFiles(o Options) map[string]string {
	const manifests = "/opt/openshift/openshift/"
	keyfile := "\n"
	if o.StaticAddress != "" {
		keyfile = fmt.Sprintf("\n[connection]\ntype=ethernet\n[ethernet]\nmac-address=%s\n\n[ipv4]\nmethod=manual\n"+
			"addresses=%s\ngateway=%s\ndns=%s\n", ExternalMAC, o.StaticAddress, o.StaticGateway, o.StaticDNS)
	}
	return map[string]string{
		"/etc/NetworkManager/system-connections/nmconnection": keyfile,

		"/usr/local/bin/release-image-download.sh": script("RELEASE_IMAGE=" + o.ReleaseImage),
		"/usr/local/bin/bootkube.sh":               script(": image_for baremetal-runtimecfg"),
		"/usr/local/bin/report-progress.sh":        script(":"),
		"/usr/local/bin/installer-gather.sh":       script("for unit in bootkube ironic master-bmh-update; do :; done"),

		// From 4.19 the VM pulls the node's image first. These units are files, and nothing enables them here.
		"/usr/local/bin/node-image-pull.sh": script(": image_for rhel-coreos"),
		"/etc/systemd/system/node-image-pull.service": "[Service]\nType=notify\n" +
			"ExecStart=/usr/local/bin/node-image-pull.sh\n" +
			"TimeoutStartSec=infinity\nRestart=on-failure\n",
		"/etc/systemd/system/node-image-overlay.target": "[Unit]\nRequires=node-image-pull.service\n",

		"/etc/containers/registries.conf": "\n",
		"/root/.docker/config.json":       `{"auths":{}}`,

		manifests + "99_baremetal-provisioning-config.yaml": "apiVersion: metal3.io/v1alpha1\nkind: Provisioning\n",
		manifests + "99_openshift-cluster-api_master-machines-0.yaml": "apiVersion: machine.openshift.io/v1beta1\n" +
			"kind: Machine\n",
		manifests + "99_openshift-cluster-api_host-bmc-secrets-0.yaml": "apiVersion: v1\nkind: Secret\n",
	}
}

func commonUnits() map[string]string {
	return map[string]string{
		"release-image.service": "[Service]\nType=oneshot\nExecStart=/usr/local/bin/release-image-download.sh\n",
		"bootkube.service":      service("bootkube", ""),
		"progress.service": "[Unit]\nWants=bootkube.service\nAfter=bootkube.service\n" +
			service("report-progress", "Restart=on-failure"),
	}
}
