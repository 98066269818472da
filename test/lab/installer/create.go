package installer

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/metalstrap/metalstrap/test/lab/rig"
	"github.com/metalstrap/metalstrap/test/lab/stock"
)

// Some of the manifests that 'create manifests' writes.
const (
	// SchedulerManifest is the same for every cluster.
	SchedulerManifest = "manifests/cluster-scheduler-02-config.yml"
	// MachineSetManifest has the infraID.
	MachineSetManifest = "openshift/99_openshift-cluster-api_worker-machineset-0.yaml"
	// CAManifest is new with each run.
	CAManifest = "manifests/kube-system-configmap-root-ca.yaml"
	// ConfigManifest has the config.
	ConfigManifest = "manifests/cluster-config.yaml"
)

const (
	configFile     = "install-config.yaml"
	stateFile      = ".openshift_install_state.json"
	kubeconfigFile = "auth/kubeconfig"
	passwordFile   = "auth/kubeadmin-password"

	closedKubeconfig = `{"apiVersion": "v1", "kind": "Config", "current-context": "admin",
"clusters": [{"name": "lab", "cluster": {"server": "https://127.0.0.1:1"}}],
"users": [{"name": "admin", "user": {"token": "none"}}],
"contexts": [{"name": "admin", "context": {"cluster": "lab", "user": "admin"}}]}`
)

type file struct {
	Filename string
	Data     []byte
}

// state has the keys and the shapes of the real state file.
type state struct {
	ClusterID struct{ InfraID string }  `json:"*installconfig.ClusterID"`
	Config    struct{ File file }       `json:"*installconfig.InstallConfig"`
	Manifests struct{ FileList []file } `json:"*manifests.Manifests"`
	Bootstrap *struct{ File file }      `json:"*bootstrap.Bootstrap,omitempty"`
}

type config struct {
	Metadata struct{ Name string }
	Platform struct {
		Baremetal struct {
			IP      string `yaml:"bootstrapExternalStaticIP"`
			Gateway string `yaml:"bootstrapExternalStaticGateway"`
			DNS     string `yaml:"bootstrapExternalStaticDNS"`
		}
	}
}

func (r *run) write(name, text string) {
	r.check(os.MkdirAll(filepath.Dir(r.path(name)), 0o750))
	r.check(os.WriteFile(r.path(name), []byte(text), 0o640))
}

func (r *run) save(s state) {
	text, err := json.Marshal(s)
	r.check(err)
	r.write(stateFile, string(text))
}

// load starts a new cluster if there is a config, and consumes that. Otherwise it resumes from the state file.
func (r *run) load() (s state, c config, isNew bool) {
	text, err := os.ReadFile(r.path(configFile))
	isNew = err == nil
	if !isNew {
		stored, err := os.ReadFile(r.path(stateFile))
		r.check(err)
		r.check(json.Unmarshal(stored, &s))
		text = s.Config.File.Data
	}
	if yaml.Unmarshal(text, &c) != nil || r.isTold(".fail") {
		r.exit(exitInvalidConfig, `invalid "install-config.yaml" file: sshKey: Invalid value`)
	}
	if !isNew {
		return s, c, false
	}
	s.Config.File = file{configFile, text}
	s.ClusterID.InfraID = c.Metadata.Name + "-" + strings.ToLower(rand.Text()[:5])
	s.Manifests.FileList = []file{
		{ConfigManifest, text},
		{SchedulerManifest, []byte("mastersSchedulable: true\n")},
		{CAManifest, []byte("ca.crt: " + rand.Text() + "\n")},
		{MachineSetManifest, []byte("name: " + s.ClusterID.InfraID + "-worker-0\n")},
	}
	r.log("info", "Consuming Install Config from target directory")
	r.check(os.Remove(r.path(configFile)))
	return s, c, true
}

func (r *run) createManifests() {
	s, _, _ := r.load()
	r.pauseIfHeld()
	for _, f := range s.Manifests.FileList {
		r.write(f.Filename, string(f.Data))
	}
	r.save(s)
}

// consumeManifests returns those on disk, if the installer's own are among them.
func (r *run) consumeManifests() (files []file) {
	_, missing := os.Stat(r.path(ConfigManifest))
	for _, folder := range []string{"manifests", "openshift"} {
		entries, _ := os.ReadDir(r.path(folder))
		for _, entry := range entries {
			name := folder + "/" + entry.Name()
			if data, err := os.ReadFile(r.path(name)); err == nil && missing == nil {
				files = append(files, file{name, data})
			}
		}
		r.check(os.RemoveAll(r.path(folder)))
	}
	return files
}

func (r *run) createIgnition() {
	s, c, isNew := r.load()
	if onDisk := r.consumeManifests(); len(onDisk) > 0 && isNew {
		r.log("warning", "Discarding the Common Manifests that was provided in the target directory because its "+
			"dependencies are dirty and it needs to be regenerated")
	} else if len(onDisk) > 0 {
		s.Manifests.FileList = onDisk
	}
	if s.Bootstrap == nil {
		s.Bootstrap = &struct{ File file }{file{"bootstrap.ign", r.bootstrapIgnition(s, c)}}
	}
	kubeconfig := []byte(closedKubeconfig)
	if r.Kubeconfig != "" {
		var err error
		kubeconfig, err = os.ReadFile(r.Kubeconfig)
		r.check(err)
	}
	r.write(kubeconfigFile, string(kubeconfig))
	r.write(passwordFile, Password)
	r.write("master.ign", rig.Ignition("master"))
	r.pauseIfHeld()
	r.write("worker.ign", rig.Ignition("worker"))
	r.write("bootstrap.ign", string(s.Bootstrap.File.Data))
	r.write("metadata.json", fmt.Sprintf(`{"clusterName":%q,"infraID":%q}`, c.Metadata.Name, s.ClusterID.InfraID))
	r.save(s)
	r.log("info", "Ignition-Configs created in: "+r.dir+" and "+r.path("auth"))
}

func (r *run) bootstrapIgnition(s state, c config) []byte {
	options := stock.Options{
		ReleaseImage: r.ReleaseImage, InstallConfig: string(s.Config.File.Data), Files: map[string]string{},
		Certificates: stock.NewCertificates(time.Now().Add(-r.Age)),
	}
	if static := c.Platform.Baremetal; static.IP != "" {
		options.StaticAddress, options.StaticGateway, options.StaticDNS = static.IP+"/24", static.Gateway, static.DNS
	}
	for _, f := range s.Manifests.FileList {
		options.Files["/opt/openshift/"+f.Filename] = string(f.Data)
	}
	maps.Copy(options.Files, r.Files)
	var ignition map[string]map[string]any
	r.check(json.Unmarshal([]byte(stock.Ignition(options)), &ignition))
	for _, unit := range r.Units {
		ignition["systemd"]["units"] = append(ignition["systemd"]["units"].([]any), unit)
	}
	text, err := json.Marshal(ignition)
	r.check(err)
	return text
}
