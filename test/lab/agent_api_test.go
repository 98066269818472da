package lab

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestTheAgentSuitsTheIronicsOfOlderReleases(t *testing.T) {
	a := idleAgent(t)
	a.token = "right"
	for request, want := range map[string]int{
		"GET /v1/commands/":                   http.StatusOK,
		"GET /v1/commands/?agent_token=right": http.StatusOK,
		"GET /v1/commands/?agent_token=wrong": http.StatusUnauthorized,
		"POST /v1/commands/":                  http.StatusUnauthorized,
	} {
		method, target, _ := strings.Cut(request, " ")
		reply := httptest.NewRecorder()
		a.api(t.Context()).ServeHTTP(reply, httptest.NewRequest(method, target, nil))
		if reply.Code != want {
			t.Errorf("%s: got %d, want %d", request, reply.Code, want)
		}
	}
	if address := a.inventory(nil)["bmc_address"]; address != "0.0.0.0" {
		t.Errorf("bmc_address is %v, and Ironic up to OpenShift 4.17 wants an address", address)
	}
}
