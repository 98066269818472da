package rig

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"
)

// What the install directory says.
const (
	ClusterName = "lab"
	InfraID     = "lab-x7k2p"
	// PullPassword is the password in the pull secret.
	PullPassword = "pull-canary-4f1d9c"
)

// Ignition is the text of master.ign, arbiter.ign or worker.ign.
func Ignition(role string) string {
	source := "https://api-int.lab.test:22623/config/" + role
	return fmt.Sprintf(`{"ignition":{"config":{"merge":[{"source":%q}]},"version":"3.2.0"}}`, source)
}

// Platform returns platform.baremetal of a config, for Options.Edit.
func Platform(config Object) Object { return config["platform"].(Object)["baremetal"].(Object) }

// WithWorkerReplicas is an Options.Edit that makes spares of the workers beyond that number.
func WithWorkerReplicas(replicas int) func(Object) {
	return func(config Object) { config["compute"] = []Object{{"name": "worker", "replicas": replicas}} }
}

func (r *Rig) writeDirectory() error {
	return errors.Join(
		r.WriteConfig(),
		r.WriteFile("master.ign", Ignition("master")),
		r.WriteFile("arbiter.ign", Ignition("arbiter")),
		r.WriteFile("worker.ign", Ignition("worker")),
		r.WriteFile("metadata.json", fmt.Sprintf(`{"clusterName":%q,"infraID":%q}`, ClusterName, InfraID)),
	)
}

// WriteFile writes a file of the install directory.
func (r *Rig) WriteFile(name, content string) error {
	return os.WriteFile(filepath.Join(r.Dir, name), []byte(content), 0o600)
}

// WriteConfig writes install-config.yaml from Hosts and Edit as they are now.
func (r *Rig) WriteConfig() error {
	config := r.config()
	if r.Edit != nil {
		r.Edit(config)
	}
	text, err := yaml.Marshal(config)
	if err != nil {
		return err
	}
	return r.WriteFile("install-config.yaml", string(text))
}

func (r *Rig) config() Object {
	var entries []Object
	count := map[string]int{}
	for _, h := range r.Hosts {
		entries = append(entries, h.entry())
		count[h.Role]++
	}
	vip := netip.MustParseAddr(r.VIP)
	auth := base64.StdEncoding.EncodeToString([]byte("lab:" + PullPassword))
	config := Object{
		"apiVersion": "v1",
		"baseDomain": "test",
		"metadata":   Object{"name": ClusterName},
		"networking": Object{
			"machineNetwork": []Object{{"cidr": netip.PrefixFrom(vip, vip.BitLen()-24).Masked().String()}},
		},
		"controlPlane": Object{"name": "master", "replicas": count["master"]},
		"compute":      []Object{{"name": "worker", "replicas": count["worker"]}},
		"pullSecret":   fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, r.Depot.Registry.Host, auth),
		"platform": Object{"baremetal": Object{
			"provisioningNetwork": "Disabled",
			"apiVIPs":             []string{r.VIP},
			"ingressVIPs":         []string{vip.Next().String()},
			"hosts":               entries,
		}},
	}
	if count["arbiter"] > 0 {
		config["arbiter"] = Object{"name": "arbiter", "replicas": count["arbiter"]}
	}
	return config
}
