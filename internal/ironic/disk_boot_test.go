package ironic

import (
	"encoding/json"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/must"
)

func TestAPowerChangeThatDiedWithItsConductorHasFailed(t *testing.T) {
	for reply, wantFailure := range map[string]bool{
		`{"last_error": null, "target_power_state": null}`:       false,
		`{"last_error": "no route", "target_power_state": null}`: true,
		`{"last_error": null, "target_power_state": "power on"}`: true,
	} {
		var node settledNode
		must.Succeed(t, json.Unmarshal([]byte(reply), &node))
		if err := node.powerFailure(); (err != nil) != wantFailure {
			t.Errorf("%s: got %v", reply, err)
		}
	}
}
