package handoff

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	bootMACSetting = "bootMACAddress"
	addressSetting = "bmc.address"
	hintsSetting   = "rootDeviceHints"
)

// settings holds those values of a BareMetalHost's spec that the config can give, as JSON, by their path.
// A value that says nothing, such as a default, is left out.
type settings map[string]string

func readSettings(record *object) settings {
	found := settings{}
	for _, path := range []string{
		bootMACSetting, addressSetting, "bmc.disableCertificateVerification", "bootMode", "architecture",
		"hardwareProfile", "preprovisioningNetworkDataName",
		// The hints are one value: a disk must match them all, so a mixture of two sets may match none.
		hintsSetting,
	} {
		value, _, _ := unstructured.NestedFieldNoCopy(record.Object, strings.Split("spec."+path, ".")...)
		switch path {
		case bootMACSetting:
			value = readBootMAC(record)
		case hintsSetting:
			value = readHints(record)
		}
		// What was decoded from JSON can be encoded again.
		encoded, _ := json.Marshal(value)
		if !slices.Contains([]string{`null`, `""`, `{}`, `false`, `"unknown"`}, string(encoded)) {
			found[path] = string(encoded)
		}
	}
	return found
}

// readHints puts the WWNs into lower case, as the config does.
func readHints(record *object) map[string]any {
	hints, _, _ := unstructured.NestedMap(record.Object, "spec", hintsSetting)
	for key, value := range hints {
		if wwn, isText := value.(string); isText && strings.HasPrefix(key, "wwn") {
			hints[key] = strings.ToLower(wwn)
		}
	}
	return hints
}

// only returns the settings with these paths.
func (s settings) only(paths ...string) settings {
	kept := maps.Clone(s)
	maps.DeleteFunc(kept, func(path, _ string) bool { return !slices.Contains(paths, path) })
	return kept
}

// conflicts describes each value that both a record and the config give, and that differs.
func (s settings) conflicts(config settings) []string {
	var found []string
	for _, path := range slices.Sorted(maps.Keys(s)) {
		if wanted, given := config[path]; given && wanted != s[path] {
			found = append(found, fmt.Sprintf("%s %s, but the config gives %s", path, maskSecrets(s[path]), wanted))
		}
	}
	return found
}

// missing returns the change to a spec that adds the values which only the config gives.
func (s settings) missing(config settings) change {
	spec := change{}
	for path, value := range config {
		if _, given := s[path]; given {
			continue
		}
		parent, key := spec, path
		if section, rest, nested := strings.Cut(path, "."); nested {
			if spec[section] == nil {
				spec[section] = change{}
			}
			parent, key = spec[section].(change), rest
		}
		parent[key] = json.RawMessage(value)
	}
	return spec
}
