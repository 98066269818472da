package installer

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/metalstrap/metalstrap/test/lab/cluster"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

// The real installer's exit codes.
const (
	exitFatal           = 1
	exitInvalidConfig   = 3
	exitBootstrapFailed = 5
	exitInstallFailed   = 6
)

// run is one run of the stand-in.
type run struct {
	Settings
	// home is the program's folder, and dir the install directory.
	home, dir, command string
}

// Main runs the tests, unless this process was started as the stand-in.
func Main(m *testing.M) {
	if filepath.Base(os.Args[0]) != programName {
		os.Exit(m.Run())
	}
	r := &run{home: filepath.Dir(os.Args[0])}
	text, err := os.ReadFile(filepath.Join(r.home, settingsFile))
	r.check(err)
	r.check(json.Unmarshal(text, &r.Settings))
	if len(os.Args) == 2 && os.Args[1] == "version" {
		fmt.Printf("%s 4.20.0\nbuilt from commit 0123abc\nrelease image %s\nrelease architecture amd64\n",
			os.Args[0], r.ReleaseImage)
		os.Exit(0)
	}
	if len(os.Args) < 3 {
		r.exit(exitFatal, "Error executing openshift-install: a command is missing")
	}
	flags := flag.NewFlagSet(programName, flag.ExitOnError)
	flags.StringVar(&r.dir, "dir", ".", "assets directory")
	r.check(flags.Parse(os.Args[3:]))
	r.command = os.Args[2]
	work, known := map[string]func(){
		"create " + CreateManifests: r.createManifests, "create " + CreateIgnition: r.createIgnition,
		"wait-for " + BootstrapComplete: r.waitForBootstrap, "wait-for " + InstallComplete: r.waitForInstall,
	}[os.Args[1]+" "+r.command]
	if !known {
		r.exit(exitFatal, "Error executing openshift-install: unknown command")
	}
	work()
	appendLine(filepath.Join(r.home, callsFile), r.command)
	os.Exit(0)
}

func appendLine(path, line string) {
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600); err == nil {
		fmt.Fprintln(file, line)
		file.Close()
	}
}

func (r *run) log(level, message string) {
	fmt.Fprintf(os.Stderr, "level=%s msg=%s\n", level, message)
	if r.dir != "" {
		appendLine(r.path(".openshift_install.log"), fmt.Sprintf("level=%s msg=%q", level, message))
	}
}

func (r *run) exit(code int, message string) {
	r.log("error", message)
	os.Exit(code)
}

func (r *run) check(err error) {
	if err != nil {
		r.exit(exitFatal, err.Error())
	}
}

func (r *run) path(name string) string { return filepath.Join(r.dir, name) }

func (r *run) isTold(suffix string) bool {
	_, err := os.Stat(filepath.Join(r.home, r.command+suffix))
	return err == nil
}

func (r *run) pauseIfHeld() {
	if r.isTold(".hold") {
		appendLine(filepath.Join(r.home, r.command+".held"), "")
	}
	for deadline := time.Now().Add(must.Timeout); r.isTold(".hold"); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.exit(exitFatal, "the test has forgotten this installer")
		}
	}
}

// waitForBootstrap asks of the hand-off what the real one does: that the control plane's BareMetalHosts are
// provisioned. It doesn't wait for that, as it must not be started before.
func (r *run) waitForBootstrap() {
	config, err := clientcmd.BuildConfigFromFlags("", r.path(kubeconfigFile))
	r.check(err)
	r.log("info", "Waiting up to 20m0s for the Kubernetes API at "+config.Host+"...")
	r.pauseIfHeld()
	client, err := dynamic.NewForConfig(config)
	r.check(err)
	kind := schema.GroupVersionResource{Group: "metal3.io", Version: "v1alpha1", Resource: "baremetalhosts"}
	masters, err := client.Resource(kind).Namespace(cluster.Namespace).List(context.Background(),
		metav1.ListOptions{LabelSelector: "installer.openshift.io/role=control-plane"})
	isComplete := err == nil && len(masters.Items) > 0 && !r.isTold(".fail")
	for i := 0; isComplete && i < len(masters.Items); i++ {
		isComplete = cluster.Text(masters.Items[i], "status", "provisioning", "state") == "provisioned"
	}
	if !isComplete {
		r.log("error", "Bootstrap failed to complete: timed out waiting for the condition")
		r.exit(exitBootstrapFailed, "Failed to wait for bootstrapping to complete.")
	}
	r.write(".masters.json", "{}")
	r.log("info", "It is now safe to remove the bootstrap resources")
}

func (r *run) waitForInstall() {
	_, err := clientcmd.BuildConfigFromFlags("", r.path(kubeconfigFile))
	r.check(err)
	r.log("info", "Waiting up to 1h0m0s for the cluster to initialize...")
	r.pauseIfHeld()
	if r.isTold(".fail") {
		r.exit(exitInstallFailed, "failed to initialize the cluster: Cluster operator ingress is not available")
	}
	password, err := os.ReadFile(r.path(passwordFile))
	r.check(err)
	r.log("info", "Install complete!")
	r.log("info", "Access the OpenShift web-console here: "+ConsoleURL)
	r.log("info", fmt.Sprintf("Login to the console with user: %q, and password: %q", "kubeadmin", password))
}
