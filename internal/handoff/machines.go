package handoff

import (
	"crypto/sha256"
	"fmt"
	"strconv"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/metalstrap/metalstrap/internal/host"
)

const (
	machineVersion = "machine.openshift.io/v1beta1"

	clusterLabel     = "machine.openshift.io/cluster-api-cluster"
	machineRoleLabel = "machine.openshift.io/cluster-api-machine-role"
	machineTypeLabel = "machine.openshift.io/cluster-api-machine-type"
	machineSetLabel  = "machine.openshift.io/cluster-api-machineset"

	// unusedLabel is on no host. A Machine that selects it can have only the host whose consumerRef names it.
	unusedLabel = "metalstrap/matches-no-host"
	// loweredAnnotation counts the installed workers that a MachineSet's replicas leave out.
	// With it, a repeated hand-off doesn't undo the user's later scaling.
	loweredAnnotation = "metalstrap/installed-workers"
)

// machineName names a worker's Machine after its host, so that the order of the config can't swap two of them.
func machineName(infraID string, h host.Host) string {
	if h.IsControlPlane() {
		return h.MachineName(infraID)
	}
	prefix := infraID + "-worker-"
	if len(prefix+h.Name) > validation.DNS1123SubdomainMaxLength {
		return fmt.Sprintf("%s%.10x", prefix, sha256.Sum256([]byte(h.Name)))
	}
	return prefix + h.Name
}

// machineRecord lacks machineSetLabel, so the MachineSet doesn't select it.
func (r *Records) machineRecord(h installedHost) *object {
	provider := providerSpec(h.Role)
	if !h.IsControlPlane() {
		provider["hostSelector"] = map[string]any{"matchLabels": map[string]any{unusedLabel: "true"}}
	}
	record := newRecord(machineVersion, machineKind, h.machine, new(machineSpec(provider)))
	record.SetLabels(machineLabels(r.infraID, h.Role))
	return record
}

func (r *Records) machineSetName() string { return r.infraID + "-worker-0" }

func (r *Records) machineSetRecord() *object {
	name := r.machineSetName()
	labels := machineLabels(r.infraID, host.Worker)
	labels[machineSetLabel] = name
	record := newRecord(machineVersion, machineSetKind, name, &machinev1.MachineSetSpec{
		Replicas: new(int32(r.replicas)),
		Selector: metav1.LabelSelector{MatchLabels: map[string]string{clusterLabel: r.infraID, machineSetLabel: name}},
		Template: machinev1.MachineTemplateSpec{
			ObjectMeta: machinev1.ObjectMeta{Labels: labels},
			Spec:       machineSpec(providerSpec(host.Worker)),
		},
	})
	record.SetLabels(machineLabels(r.infraID, host.Worker))
	if len(r.workers) > 0 {
		record.SetAnnotations(map[string]string{loweredAnnotation: r.loweredBy()})
	}
	return record
}

func (r *Records) loweredBy() string { return strconv.Itoa(len(r.workers)) }

// needsLowering reports whether the MachineSet still counts the installed workers among its replicas.
func (r *Records) needsLowering(set existingMachineSet) bool {
	return len(r.workers) > 0 && set.loweredBy != r.loweredBy()
}

// lowering takes the installed workers out of a MachineSet's replicas.
func (r *Records) lowering(set existingMachineSet) change {
	return change{
		"metadata": change{"resourceVersion": set.version, "annotations": change{loweredAnnotation: r.loweredBy()}},
		"spec":     change{"replicas": min(set.replicas, r.replicas)},
	}
}

func machineLabels(infraID string, role host.Role) map[string]string {
	return map[string]string{clusterLabel: infraID, machineRoleLabel: string(role), machineTypeLabel: string(role)}
}

func providerSpec(role host.Role) map[string]any {
	return map[string]any{
		"apiVersion":   "baremetal.cluster.k8s.io/v1alpha1",
		"kind":         "BareMetalMachineProviderSpec",
		"customDeploy": map[string]any{"method": deployMethod},
		"userData":     map[string]any{"name": userDataName(role)},
	}
}

// machineSpec has no providerID: the cluster sets it from the host's UID.
func machineSpec(provider map[string]any) machinev1.MachineSpec {
	value := &runtime.RawExtension{Object: &object{Object: provider}}
	return machinev1.MachineSpec{ProviderSpec: machinev1.ProviderSpec{Value: value}}
}
