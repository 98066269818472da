package ironic

import (
	"strconv"
	"strings"

	"github.com/metalstrap/metalstrap/internal/host"
)

const atLeast = ">= "

type textHint struct {
	key, operator string
	value         *string
}

func textHints(hints *host.Hints, nameKey string) []textHint {
	return []textHint{
		{nameKey, "s== ", &hints.DeviceName},
		{"hctl", "s== ", &hints.HCTL},
		{"serial", "s== ", &hints.SerialNumber},
		{"wwn", "s== ", &hints.WWN},
		{"wwn_with_extension", "s== ", &hints.WWNWithExtension},
		{"wwn_vendor_extension", "s== ", &hints.WWNVendorExtension},
		{"model", "<in> ", &hints.Model},
		{"vendor", "<in> ", &hints.Vendor},
	}
}

// rootDevice puts hints into Ironic's language.
func rootDevice(hints host.Hints) map[string]any {
	nameKey := "name"
	if hints.NamesPath() {
		nameKey = "by_path"
	}
	device := map[string]any{}
	for _, hint := range textHints(&hints, nameKey) {
		if *hint.value != "" {
			device[hint.key] = hint.operator + *hint.value
		}
	}
	if hints.MinSizeGigabytes != 0 {
		device["size"] = atLeast + strconv.Itoa(hints.MinSizeGigabytes)
	}
	if hints.Rotational != nil {
		device["rotational"] = strconv.FormatBool(*hints.Rotational)
	}
	return device
}

// readRootDevice undoes rootDevice, so that what the agent will be told can be checked.
func readRootDevice(device map[string]any) host.Hints {
	text := func(key string) string {
		value, _ := device[key].(string)
		return value
	}
	nameKey := "name"
	if text("by_path") != "" {
		nameKey = "by_path"
	}
	var hints host.Hints
	for _, hint := range textHints(&hints, nameKey) {
		*hint.value = strings.TrimPrefix(text(hint.key), hint.operator)
	}
	hints.MinSizeGigabytes, _ = strconv.Atoi(strings.TrimPrefix(text("size"), atLeast))
	if rotational, err := strconv.ParseBool(text("rotational")); err == nil {
		hints.Rotational = &rotational
	}
	return hints
}
