package handoff

import (
	"fmt"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/metalstrap/metalstrap/internal/host"
)

const (
	machineVersion = "machine.openshift.io/v1beta1"

	clusterLabel     = "machine.openshift.io/cluster-api-cluster"
	machineRoleLabel = "machine.openshift.io/cluster-api-machine-role"
	machineTypeLabel = "machine.openshift.io/cluster-api-machine-type"
	machineSetLabel  = "machine.openshift.io/cluster-api-machineset"
)

func (r *Records) machineRecord(h installedHost) *object {
	record := newRecord(machineVersion, machineKind, h.machine, new(machineSpec(h.Role)))
	record.SetLabels(machineLabels(r.infraID, h.Role))
	return record
}

func machineSetRecord(infraID string, replicas int) *object {
	name := infraID + "-worker-0"
	labels := machineLabels(infraID, host.Worker)
	labels[machineSetLabel] = name
	record := newRecord(machineVersion, machineSetKind, name, &machinev1.MachineSetSpec{
		Replicas: new(int32(replicas)),
		Selector: metav1.LabelSelector{MatchLabels: map[string]string{clusterLabel: infraID, machineSetLabel: name}},
		Template: machinev1.MachineTemplateSpec{ObjectMeta: machinev1.ObjectMeta{Labels: labels}, Spec: machineSpec(host.Worker)},
	})
	record.SetLabels(machineLabels(infraID, host.Worker))
	return record
}

func machineLabels(infraID string, role host.Role) map[string]string {
	return map[string]string{clusterLabel: infraID, machineRoleLabel: string(role), machineTypeLabel: string(role)}
}

// machineSpec has no providerID: the cluster sets it from the host's UID.
func machineSpec(role host.Role) machinev1.MachineSpec {
	provider := fmt.Appendf(nil, `{"apiVersion": "baremetal.cluster.k8s.io/v1alpha1", "kind": "BareMetalMachineProviderSpec",
		"customDeploy": {"method": %q}, "userData": {"name": %q}}`, deployMethod, userDataName(role))
	return machinev1.MachineSpec{ProviderSpec: machinev1.ProviderSpec{Value: &runtime.RawExtension{Raw: provider}}}
}
