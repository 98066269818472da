package ironic

import (
	"net/url"
	"strings"
	"testing"
)

func TestSettingsThatHardwareFeelsAreOpenShifts(t *testing.T) {
	service := &Service{endpoint: Endpoint{URL: &url.URL{Host: "127.0.0.1:1"}}}
	config, err := service.renderConfig()
	if err != nil {
		t.Fatal(err)
	}
	settings := map[string]string{}
	var section string
	for line := range strings.SplitSeq(string(config), "\n") {
		if strings.HasPrefix(line, "[") {
			section = line
		} else if key, value, isSetting := strings.Cut(line, " = "); isSetting {
			settings[section+key] = value
		}
	}
	for key, want := range map[string]string{
		"[conductor]verify_step_priority_override": "management.clear_job_queue:90",
		"[conductor]power_state_change_timeout":    "120",
		"[ipmi]min_command_interval":               "5",
		"[ipmi]use_ipmitool_retries":               "false",
		"[ipmi]cipher_suite_versions":              "3,17",
		"[agent]max_command_attempts":              "30",
	} {
		if settings[key] != want {
			t.Errorf("%s is %q, and OpenShift has %q", key, settings[key], want)
		}
	}
}
