package ironic

import (
	"net/http"
	"testing"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/metalstrap/metalstrap/internal/host"
)

func TestAMissingConductorIsNoRefusal(t *testing.T) {
	const noConductor = "No valid host was found. Reason: No conductor service registered which supports driver redfish"
	for _, test := range []struct {
		status  int
		message string
		want    host.ActionFailure
	}{
		{http.StatusBadRequest, noConductor, host.NotReady},
		{http.StatusNotFound, noConductor, host.NotReady},
		{http.StatusBadRequest, "Invalid input for field", host.Refused},
	} {
		err := explain(gophercloud.ErrUnexpectedResponseCode{Actual: test.status, Body: []byte(test.message)})
		if got := ReadActionFailure(err); got != test.want {
			t.Errorf("%d %s: got %d, want %d", test.status, test.message, got, test.want)
		}
	}
}
