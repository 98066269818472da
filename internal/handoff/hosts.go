package handoff

import (
	"encoding/base64"
	"maps"
	"strings"

	metal3 "github.com/metal3-io/baremetal-operator/apis/metal3.io/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/metalstrap/metalstrap/internal/host"
)

const (
	metal3Version    = "metal3.io/v1alpha1"
	roleLabel        = "installer.openshift.io/role"
	controlPlaneRole = "control-plane"
)

// installedRecord is safe to unpause only once it has its status, which the annotation alone doesn't ensure.
func (r *Records) installedRecord(h installedHost) *object {
	spec := commonSpec(h.Host)
	spec.CustomDeploy = &metal3.CustomDeploy{Method: deployMethod}
	spec.UserData = &corev1.SecretReference{Name: userDataName(h.Role)}
	if !h.IsControlPlane() {
		// The provider would add this as soon as the Machine exists, and each such write makes our pass start again.
		spec.UserData.Namespace = namespace
	}
	spec.ConsumerRef = &corev1.ObjectReference{
		APIVersion: machineVersion, Kind: string(machineKind), Namespace: namespace, Name: h.machine,
	}
	record := r.hostRecord(h.Host, spec)
	setMetadata(record, "annotations", metal3.StatusAnnotation, h.statusAnnotation)
	if h.IsControlPlane() {
		setMetadata(record, "labels", roleLabel, controlPlaneRole)
	}
	if r.detaches(h) {
		setMetadata(record, "annotations", metal3.DetachedAnnotation, "")
	}
	return record
}

func (r *Records) detaches(h installedHost) bool { return r.detached && h.IsControlPlane() }

func (r *Records) spareRecord(h host.Host) *object { return r.hostRecord(h, commonSpec(h)) }

// hostRecord carries over the labels and annotations of the host's manifest, but for those that are ours to set.
func (r *Records) hostRecord(h host.Host, spec *metal3.BareMetalHostSpec) *object {
	record := newRecord(metal3Version, hostKind, h.Name, spec)
	manifest := r.metadata[h.Name]
	for key, value := range manifest.Labels {
		if key != roleLabel {
			setMetadata(record, "labels", key, value)
		}
	}
	for key, value := range manifest.Annotations {
		ours := key == metal3.PausedAnnotation || key == metal3.StatusAnnotation
		if !ours && !strings.HasPrefix(key, metal3.RebootAnnotationPrefix) {
			setMetadata(record, "annotations", key, value)
		}
	}
	return record
}

// paused returns a copy of a host's record that the operator leaves alone.
func paused(record *object) *object {
	record = record.DeepCopy()
	setMetadata(record, "annotations", metal3.PausedAnnotation, "")
	return record
}

// setMetadata sets one of a record's labels or annotations.
func setMetadata(record *object, section, key, value string) {
	// This fails only where a parent isn't an object, and we made them all.
	_ = unstructured.SetNestedField(record.Object, value, "metadata", section, key)
}

func configSettings(h host.Host) settings {
	return readSettings(newRecord(metal3Version, hostKind, h.Name, commonSpec(h)))
}

func commonSpec(h host.Host) *metal3.BareMetalHostSpec {
	spec := &metal3.BareMetalHostSpec{
		Online: true,
		BMC: metal3.BMCDetails{
			Address:                        h.BMC.Address.Text,
			CredentialsName:                bmcSecretName(h),
			DisableCertificateVerification: h.BMC.DisableCertificateVerification,
		},
		BootMACAddress:  h.BootMAC,
		BootMode:        metal3.BootMode(h.BootMode),
		Architecture:    h.Architecture,
		HardwareProfile: h.HardwareProfile,
	}
	if hints := h.Hints; hints != nil {
		spec.RootDeviceHints = &metal3.RootDeviceHints{
			DeviceName: hints.DeviceName, HCTL: hints.HCTL, Model: hints.Model, Vendor: hints.Vendor,
			SerialNumber: hints.SerialNumber, MinSizeGigabytes: hints.MinSizeGigabytes, Rotational: hints.Rotational,
			WWN: hints.WWN, WWNWithExtension: hints.WWNWithExtension, WWNVendorExtension: hints.WWNVendorExtension,
		}
	}
	if len(h.NetworkConfig) > 0 {
		spec.PreprovisioningNetworkDataName = networkSecretName(h)
	}
	return spec
}

// repair turns a paused record into ours. What ours doesn't set stays, externallyProvisioned included.
func (r *Records) repair(h installedHost, found existingHost) change {
	ours := paused(r.installedRecord(h))
	annotations := removal(found.rebootAnnotations...)
	for key, value := range ours.GetAnnotations() {
		annotations[key] = value
	}
	spec, _ := ours.Object["spec"].(change)
	spec["image"] = nil
	// A plain merge would keep settings that the config has lost since the installer read it.
	spec["bmc"] = replacing(spec["bmc"], "disableCertificateVerification")
	if h.Hints == nil {
		spec["rootDeviceHints"] = nil
	} else {
		spec["rootDeviceHints"] = replacing(spec["rootDeviceHints"], found.hints...)
	}
	metadata := change{"resourceVersion": found.version, "annotations": annotations}
	if labels := ours.GetLabels(); len(labels) > 0 {
		metadata["labels"] = labels
	}
	return change{"metadata": metadata, "spec": spec}
}

func removal(keys ...string) change {
	patch := change{}
	for _, key := range keys {
		patch[key] = nil
	}
	return patch
}

// replacing sets the fields of value, and removes those of the old keys that it lacks.
func replacing(value any, oldKeys ...string) change {
	patch := removal(oldKeys...)
	given, _ := value.(change)
	maps.Copy(patch, given)
	return patch
}

func bmcSecretName(h host.Host) string     { return h.Name + "-bmc-secret" }
func networkSecretName(h host.Host) string { return h.Name + "-network-config-secret" }
func userDataName(role host.Role) string   { return string(role) + "-user-data-managed" }

func secretRecords(h host.Host) []*object {
	login := map[string]string{"username": h.BMC.Username, "password": h.BMC.Password.Reveal()}
	secrets := []*object{secretRecord(bmcSecretName(h), login)}
	if len(h.NetworkConfig) > 0 {
		network := map[string]string{"nmstate": string(h.NetworkConfig)}
		secrets = append(secrets, secretRecord(networkSecretName(h), network))
	}
	return secrets
}

func secretRecord(name string, values map[string]string) *object {
	data := map[string]any{}
	for key, value := range values {
		data[key] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	record := newRecord("v1", secretKind, name, nil)
	record.Object["data"] = data
	return record
}
