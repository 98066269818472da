package stock

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// HostManifest is the path of the installer's BareMetalHost with that index. The masters come first.
func HostManifest(index int) string {
	return fmt.Sprintf("/opt/openshift/openshift/99_openshift-cluster-api_hosts-%d.yaml", index)
}

// Master is a control-plane BareMetalHost, in the shape that the operator installs. It ends inside its spec.
func Master(name, mac string) string {
	return configuredHost{Name: name, Role: "master", BootMAC: mac}.manifest("")
}

// Worker is a BareMetalHost that is left to the cluster. It ends inside its spec.
func Worker(name, mac string) string {
	return configuredHost{Name: name, Role: "worker", BootMAC: mac}.manifest("")
}

// configuredHost is an entry of platform.baremetal.hosts.
type configuredHost struct {
	Name, Role    string
	BootMAC       string `yaml:"bootMACAddress"`
	BootMode      string `yaml:"bootMode"`
	BMC           struct{ Address string }
	Hints         map[string]yaml.Node `yaml:"rootDeviceHints"`
	NetworkConfig object               `yaml:"networkConfig"`
}

func (h configuredHost) manifest(osStream string) string {
	labels := object{}
	metadata := object{"name": h.Name, "namespace": "openshift-machine-api", "labels": labels}
	spec := object{
		"online": true, "bootMACAddress": h.BootMAC, "hardwareProfile": "unknown",
		"bmc": object{"address": h.BMC.Address, "credentialsName": h.Name + "-bmc-secret"},
	}
	if h.BMC.Address != "" {
		spec["bootMode"] = cmp.Or(h.BootMode, "UEFI")
	}
	if len(h.Hints) > 0 {
		spec["rootDeviceHints"] = h.Hints
	}
	if h.NetworkConfig != nil {
		spec["preprovisioningNetworkDataName"] = h.Name + "-network-config-secret"
	}
	if osStream != "" {
		labels["coreos.openshift.io/stream"] = osStream
	}
	if h.Role == "worker" {
		metadata["annotations"] = object{"baremetalhost.metal3.io/paused": ""}
	} else {
		labels["installer.openshift.io/role"] = "control-plane"
		spec["customDeploy"] = object{"method": "install_coreos"}
		spec["userData"] = object{"name": h.Role + "-user-data-managed"}
		spec["consumerRef"] = object{"apiVersion": "machine.openshift.io/v1beta1", "kind": "Machine", "name": h.Name}
	}
	return toYAML(object{"apiVersion": "metal3.io/v1alpha1", "kind": "BareMetalHost", "metadata": metadata, "spec": spec})
}

func (o Options) hosts() []configuredHost {
	var config struct {
		Platform struct {
			Baremetal struct{ Hosts []configuredHost }
		}
	}
	if err := yaml.Unmarshal([]byte(o.InstallConfig), &config); err != nil {
		panic(err)
	}
	hosts := config.Platform.Baremetal.Hosts
	for _, name := range slices.Sorted(maps.Keys(o.Masters)) {
		hosts = append(hosts, configuredHost{Name: name, Role: "master", BootMAC: o.Masters[name]})
	}
	for _, name := range slices.Sorted(maps.Keys(o.Workers)) {
		hosts = append(hosts, configuredHost{Name: name, Role: "worker", BootMAC: o.Workers[name]})
	}
	return hosts
}

func hostManifests(o Options) map[string]string {
	files := map[string]string{}
	for i, h := range o.hosts() {
		files[HostManifest(i)] = h.manifest(o.OSStream)
		if o.EditManifest != nil {
			files[HostManifest(i)] = o.EditManifest(h.Name, files[HostManifest(i)])
		}
	}
	if o.InstallConfig != "" {
		files["/opt/openshift/manifests/cluster-config.yaml"] = toYAML(object{
			"apiVersion": "v1", "kind": "ConfigMap",
			"metadata": object{"name": "cluster-config-v1", "namespace": "kube-system"},
			"data":     object{"install-config": o.InstallConfig},
		})
	}
	return files
}

func toYAML(document object) string {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(document), encoder.Close()); err != nil {
		panic(err)
	}
	return text.String()
}
