// Package e2e runs the shipped binary, real Ironic and a real API server against simulated servers.
package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metalstrap/metalstrap/test/lab/cluster"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestThreeMastersAndAWorker(t *testing.T) {
	t.Parallel()
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(3, 1)})
	api := cluster.ForTest(t, cluster.Options{}, r.Kubeconfig())
	guard, err := api.Guard(t.Context(), r.IronicAddress())
	r.Must(err)

	daemon := r.Serve()
	status := r.AwaitDone()

	t.Run("each master runs master.ign from the hinted disk, and nothing else was written", func(t *testing.T) {
		for _, h := range r.Hosts[:3] {
			h.AwaitBoot()
			if err := h.CheckInstalled(rig.HintedDisk); err != nil {
				t.Error(err)
			}
			if history := h.History(); history.LiveBoots() != 1 || len(history.Writes) != 1 {
				t.Errorf("%s booted the agent %d times and had %d writes, want one of each",
					h.Name, history.LiveBoots(), len(history.Writes))
			}
		}
	})
	t.Run("the worker's BMC saw no write", func(t *testing.T) {
		if err := r.Host("w0").CheckUntouched(); err != nil {
			t.Error(err)
		}
	})
	t.Run("no host was unpaused without its status, or while Ironic's port was open", func(t *testing.T) {
		if err := guard.Stop(); err != nil {
			t.Error(err)
		}
	})
	t.Run("the cluster holds the records", func(t *testing.T) {
		expectRecordNames(t, api)
		expectHostRecords(t, r.Rig, api)
	})
	t.Run("the daemon says so", func(t *testing.T) { expectDoneStatus(t, r, status) })
	t.Run("SIGTERM ends the daemon, and leaves no child", func(t *testing.T) {
		if code := daemon.Stop(); code != 0 || len(r.Children()) > 0 {
			t.Errorf("exit code %d, children %v", code, r.Children())
		}
	})

	writes := r.BMCWrites()
	before, err := api.Versions(t.Context())
	r.Must(err)
	code := r.ServeToEnd()
	after, err := api.Versions(t.Context())
	r.Must(err)
	t.Run("a second run changes nothing", func(t *testing.T) {
		if code != 0 || r.BMCWrites() != writes {
			t.Errorf("exit code %d, after %d more BMC writes", code, r.BMCWrites()-writes)
		}
		if diff := cmp.Diff(before, after); diff != "" {
			t.Errorf("records changed:\n%s", diff)
		}
	})
}

func listRecords(t *testing.T, api *cluster.Cluster, kind cluster.Kind) []cluster.Record {
	t.Helper()
	records, err := api.List(t.Context(), kind)
	must.Succeed(t, err)
	return records
}

func expectRecordNames(t *testing.T, api *cluster.Cluster) {
	for kind, want := range map[cluster.Kind][]string{
		cluster.Secrets:       {"m0-bmc-secret", "m1-bmc-secret", "m2-bmc-secret", "w0-bmc-secret"},
		cluster.Hosts:         {"m0", "m1", "m2", "w0"},
		cluster.Machines:      {rig.InfraID + "-master-0", rig.InfraID + "-master-1", rig.InfraID + "-master-2"},
		cluster.MachineSets:   {rig.InfraID + "-worker-0"},
		cluster.Provisionings: {"provisioning-configuration"},
	} {
		var names []string
		for _, record := range listRecords(t, api, kind) {
			names = append(names, record.GetName())
		}
		if !slices.Equal(names, want) {
			t.Errorf("%s: %v, want %v", kind, names, want)
		}
	}
}

func expectHostRecords(t *testing.T, r *rig.Rig, api *cluster.Cluster) {
	for _, record := range listRecords(t, api, cluster.Hosts) {
		h := r.Host(record.GetName())
		want := map[string]string{
			"spec.bootMACAddress":       h.BootMAC(),
			"spec.bmc.address":          h.Port.Address(h.Driver),
			"spec.online":               "true",
			"spec.customDeploy.method":  "",
			"status.provisioning.state": "",
		}
		if h.Role == "master" {
			want["spec.customDeploy.method"] = "install_coreos"
			want["spec.consumerRef.name"] = rig.InfraID + "-master-" + strings.TrimPrefix(h.Name, "m")
			want["status.provisioning.state"] = "provisioned"
			want["status.hardware.systemVendor.serialNumber"] = h.BMC.Options().Serial
		}
		for path, value := range want {
			if got := cluster.Text(record, strings.Split(path, ".")...); got != value {
				t.Errorf("%s has %s %q, want %q", h.Name, path, got, value)
			}
		}
		if cluster.IsPaused(record) {
			t.Errorf("%s is still paused", h.Name)
		}
	}
}

func expectDoneStatus(t *testing.T, r *rig.Test, status rig.Status) {
	table := r.Run("status")
	for _, h := range r.Hosts[:3] {
		if got := status.Host(h.Name); got.Phase != "handed-off" || got.Role != h.Role {
			t.Errorf("/status has %s", got.JSON)
		}
		if table.ExitCode != 0 || !strings.Contains(table.Stdout, h.Name) {
			t.Errorf("`metalstrap status` lacks %s: %s", h.Name, table)
		}
	}
	for _, path := range []string{"/healthz", "/readyz"} {
		if code, body, err := r.Get(path); code != http.StatusOK {
			t.Errorf("%s: %d %s %v", path, code, body, err)
		}
	}
}
