package stock

import (
	"fmt"
	"maps"
	"slices"
)

// StackFiles are the files of the stock provisioning stack.
func StackFiles() map[string]string {
	files := map[string]string{
		"/etc/containers/systemd/ironic.volume": "[Volume]\n",
		"/etc/ironic.env":                       "HTTP_PORT=6180\n",
		"/etc/ironic-network.env":               "\n",
		"/etc/metal3.env":                       "HTTP_PORT=6180\n",
		"/opt/metal3/auth/ironic/auth-config":   "[ironic]\n",
	}
	for _, name := range []string{"ironic", "ironic-httpd", "ironic-dnsmasq", "ironic-ramdisk-logs", "image-customization", "metal3-baremetal-operator"} {
		files["/etc/containers/systemd/"+name+".container"] = "[Container]\nImage=$IRONIC_IMAGE\n[Install]\nWantedBy=multi-user.target\n"
	}
	for _, name := range []string{
		"build-ironic-env", "build-metal3-env", "dhcp-filter", "master-bmh-update", "prov-iptables", "setup-image-data", "start-provisioning-nic",
	} {
		files["/usr/local/bin/"+name+".sh"] = script(": image_for ironic")
	}
	return files
}

// StackUnits are its units.
func StackUnits() map[string]string {
	units := map[string]string{"build-ironic-env.service": service("build-ironic-env", `Environment="PROVISIONING_MAC=`+ProvisioningMAC+`"`)}
	for _, name := range []string{"build-metal3-env", "extract-machine-os", "master-bmh-update", "provisioning-interface", "wait-iptables-init"} {
		units[name+".service"] = service(name, "Type=oneshot")
	}
	return units
}

// HostManifest is the path of the installer's BareMetalHost with that index. The masters come first.
func HostManifest(index int) string {
	return fmt.Sprintf("/opt/openshift/openshift/99_openshift-cluster-api_hosts-%d.yaml", index)
}

const hostTemplate = "apiVersion: metal3.io/v1alpha1\nkind: BareMetalHost\nmetadata:\n  name: %s\n  %s\nspec:\n  bootMACAddress: %q\n  online: true\n%s"

// Master is a control-plane BareMetalHost, in the shape that the operator installs.
func Master(name, mac string) string {
	return fmt.Sprintf(hostTemplate, name, "labels: {installer.openshift.io/role: control-plane}", mac, "  customDeploy: {method: install_coreos}\n")
}

// Worker is a BareMetalHost that is left to the cluster.
func Worker(name, mac string) string {
	return fmt.Sprintf(hostTemplate, name, `annotations: {baremetalhost.metal3.io/paused: ""}`, mac, "")
}

func hostManifests(o Options) map[string]string {
	files := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(o.Masters)) {
		files[HostManifest(len(files))] = Master(name, o.Masters[name])
	}
	for _, name := range slices.Sorted(maps.Keys(o.Workers)) {
		files[HostManifest(len(files))] = Worker(name, o.Workers[name])
	}
	return files
}
