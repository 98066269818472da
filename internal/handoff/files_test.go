package handoff_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/metalstrap/metalstrap/internal/handoff"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/test/lab/cluster"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		must.Succeed(t, os.WriteFile(path, []byte(got), 0o600))
	}
	equal(t, must.Read(t, path), got)
}

// dump gives the cluster's records without what differs from run to run.
func (r *rig) dump() string {
	var out strings.Builder
	for _, kind := range cluster.WrittenKinds() {
		records, err := r.List(r.ctx, kind)
		must.Succeed(r.t, err)
		for _, record := range records {
			for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
				unstructured.RemoveNestedField(record.Object, "metadata", field)
			}
			if cluster.Text(record, "status", "lastUpdated") != "" {
				must.Succeed(r.t, unstructured.SetNestedField(record.Object, "set", "status", "lastUpdated"))
			}
			document, err := yaml.Marshal(record.Object)
			must.Succeed(r.t, err)
			fmt.Fprintf(&out, "---\n%s", document)
		}
	}
	return out.String()
}

func (s *site) files(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "handoff")
	must.Succeed(t, s.records(t).WriteFiles(dir))
	return dir
}

func TestPromise5TheFilesArePrivateAndReplacedWhole(t *testing.T) {
	dir := newSite(1, 0, 0).files(t)
	secrets := filepath.Join(dir, "10-secrets.yaml")
	must.Succeed(t, os.Chmod(secrets, 0o644))
	old := must.Read(t, secrets)
	reader, err := os.Open(secrets)
	must.Succeed(t, err)
	defer reader.Close()

	must.Succeed(t, fullSite().records(t).WriteFiles(dir))

	stillRead, err := io.ReadAll(reader)
	must.Succeed(t, err)
	equal(t, old, string(stillRead))
	entries, err := os.ReadDir(dir)
	must.Succeed(t, err)
	var all strings.Builder
	for _, entry := range entries {
		info, err := entry.Info()
		must.Succeed(t, err)
		equal(t, os.FileMode(0o600), info.Mode())
		fmt.Fprintf(&all, "# %s\n%s", entry.Name(), must.Read(t, filepath.Join(dir, entry.Name())))
	}
	golden(t, "files.yaml", all.String())
}

func TestPromise2TheFilesApplyWithKubectl(t *testing.T) {
	for _, installerRan := range []bool{false, true} {
		t.Run(fmt.Sprintf("installerRan=%t", installerRan), func(t *testing.T) {
			r := newRig(t, fullSite())
			if installerRan {
				r.runInstaller()
			}
			r.guard()
			dir := r.files(t)
			_, err := r.Kubectl(r.ctx, "apply", "--validate=strict", "-f", dir)
			must.Succeed(t, err)
			for _, h := range r.ControlPlane() {
				record := r.get(cluster.Hosts, h.Name)
				equal(t, false, cluster.IsPaused(record))
				equal(t, "true", cluster.Text(record, "spec", "externallyProvisioned"))
				// The operator's first act is to move the annotation into the status, so the CRD must take it.
				status := `{"lastUpdated": "2026-01-01T00:00:00Z", ` + record.GetAnnotations()[statusAnnotation][1:]
				r.patch(cluster.Hosts, h.Name, `{"status": `+status+`}`, "status")
			}
			r.checkHandedOff()
			must.Succeed(t, r.apply())
			r.checkHandedOff()
		})
	}
}

func TestAHugeInventoryStillFitsInTheAnnotation(t *testing.T) {
	r := newRig(t, newSite(1, 0, 0))
	inventory := r.inventories[r.Hosts[0].ID]
	for n := range 4000 {
		inventory.Disks = append(inventory.Disks, host.Disk{Name: fmt.Sprint("/dev/dm-", n)})
	}
	must.Succeed(t, r.apply())
	record := r.get(cluster.Hosts, "m0")
	var annotation struct{ Hardware map[string]any }
	must.Succeed(t, json.Unmarshal([]byte(record.GetAnnotations()[statusAnnotation]), &annotation))
	equal(t, "[map[ip:192.0.2.10 mac:52:54:00:ab:00:00 name:eno1]]", fmt.Sprint(annotation.Hardware["nics"]))
	disks, _, _ := unstructured.NestedSlice(record.Object, "status", "hardware", "storage")
	equal(t, 4000, len(disks))
}

func TestDHCPSettingsAreOnlyForAManagedNetwork(t *testing.T) {
	s := fullSite()
	s.Provisioning.Mode = installconfig.Unmanaged
	record := must.Read(t, filepath.Join(s.files(t), "40-provisioning.yaml"))
	must.Contain(t, record, "198.51.100.0/24")
	if strings.Contains(record, "Gateway") || strings.Contains(record, "DHCP") {
		t.Error(record)
	}
}

func TestBuildNeedsAnInfraIDAndAnInstalledControlPlane(t *testing.T) {
	s := newSite(2, 0, 0)
	_, err := handoff.Build(s.Config, "", s.inventories)
	failsWith(t, err, "infraID")
	s.Hosts[1].Install = false
	_, err = handoff.Build(s.Config, infraID, s.inventories)
	failsWith(t, err, "m1: it is part of the control plane")
}
