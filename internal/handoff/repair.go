package handoff

import "maps"

// repair turns a paused record into ours. What we have no word on, externallyProvisioned included, stays.
func (r *Records) repair(h installedHost, found existingHost) change {
	ours := r.controlPlaneRecord(h, byAPI)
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
	return change{
		"metadata": change{"resourceVersion": found.version, "labels": ours.GetLabels(), "annotations": annotations},
		"spec":     spec,
	}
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
