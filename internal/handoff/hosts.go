package handoff

import (
	"encoding/base64"

	metal3 "github.com/metal3-io/baremetal-operator/apis/metal3.io/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/metalstrap/metalstrap/internal/host"
)

const (
	metal3Version    = "metal3.io/v1alpha1"
	roleLabel        = "installer.openshift.io/role"
	controlPlaneRole = "control-plane"
)

// route is how a record reaches the cluster.
type route int

const (
	// byAPI creates a host paused, to be unpaused once its status is in place.
	byAPI route = iota
	// byFile has only one step, so the host must be safe as it is created.
	byFile
)

func (r *Records) controlPlaneRecord(h installedHost, route route) *object {
	spec := commonSpec(h.Host)
	spec.CustomDeploy = &metal3.CustomDeploy{Method: deployMethod}
	spec.UserData = &corev1.SecretReference{Name: userDataName(h.Role)}
	spec.ConsumerRef = &corev1.ObjectReference{APIVersion: machineVersion, Kind: string(machineKind), Namespace: namespace, Name: h.machine}
	// A second guard, should the annotation be lost. It can never be cleared, so the API route does without.
	spec.ExternallyProvisioned = route == byFile

	annotations := map[string]string{metal3.StatusAnnotation: h.statusAnnotation}
	if route == byAPI {
		annotations[metal3.PausedAnnotation] = ""
	}
	if r.detached {
		annotations[metal3.DetachedAnnotation] = ""
	}
	record := newRecord(metal3Version, hostKind, h.Name, spec)
	record.SetLabels(map[string]string{roleLabel: controlPlaneRole})
	record.SetAnnotations(annotations)
	return record
}

func workerRecord(h host.Host, route route) *object {
	record := newRecord(metal3Version, hostKind, h.Name, commonSpec(h))
	if route == byAPI {
		record.SetAnnotations(map[string]string{metal3.PausedAnnotation: ""})
	}
	return record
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

func bmcSecretName(h host.Host) string     { return h.Name + "-bmc-secret" }
func networkSecretName(h host.Host) string { return h.Name + "-network-config-secret" }
func userDataName(role host.Role) string   { return string(role) + "-user-data-managed" }

func secretRecords(h host.Host) []*object {
	secrets := []*object{
		secretRecord(bmcSecretName(h), map[string]string{"username": h.BMC.Username, "password": h.BMC.Password.Reveal()}),
	}
	if len(h.NetworkConfig) > 0 {
		secrets = append(secrets, secretRecord(networkSecretName(h), map[string]string{"nmstate": string(h.NetworkConfig)}))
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
