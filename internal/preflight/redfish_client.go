package preflight

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/stmcginnis/gofish"
	"github.com/stmcginnis/gofish/common"
)

const serviceRoot = "/redfish/v1/"

// redfish is a login to one BMC.
type redfish struct {
	*visit
	client *gofish.APIClient
}

// withRedfish logs in, calls use, and logs out.
func (v *visit) withRedfish(ctx context.Context, use func(redfish) error) error {
	transport := v.newTransport()
	defer transport.CloseIdleConnections()
	access := v.host.BMC
	config := gofish.ClientConfig{
		Endpoint:   access.Address.Endpoint,
		HTTPClient: &http.Client{Transport: bmcTransport{ctx, access.Address.Endpoint, transport}},
	}
	r := redfish{visit: v}
	// A first look without the password tells a service that isn't Redfish from one that refuses the login.
	if _, err := gofish.Connect(config); err != nil {
		return r.explainRoot(err)
	}
	config.Username, config.Password = access.Username, access.Password.Reveal()
	if err := v.Logins.try(ctx, access, v.start, func() error { return r.logIn(config) }); err != nil {
		return err
	}
	defer r.client.Logout()
	return use(r)
}

// logIn opens a session, or uses basic authentication where the BMC has no sessions to give.
func (r *redfish) logIn(config gofish.ClientConfig) (err error) {
	r.client, err = gofish.Connect(config)
	switch status, answered := statusOf(err); {
	case status == http.StatusBadRequest && !strings.Contains(err.Error(), "SessionLimit"), status == http.StatusUnauthorized, status == http.StatusForbidden:
		return wrongPassword()
	case !answered:
		return err
	}
	config.BasicAuth = true
	if r.client, err = gofish.Connect(config); err != nil {
		return r.explainStatus(err, serviceRoot)
	}
	return r.get(serviceRoot+"Systems", new(collection))
}

func statusOf(err error) (int, bool) {
	if reply, ok := errors.AsType[*common.Error](err); ok {
		return reply.HTTPReturnedStatusCode, true
	}
	return 0, false
}

func (r redfish) explainRoot(err error) error {
	_, notJSON := errors.AsType[*json.SyntaxError](err)
	if status, _ := statusOf(err); notJSON || status == http.StatusBadRequest || status == http.StatusNotFound {
		return failed(Protocol, "%s answers, but has no Redfish service at %s; check the address, the port and any +http, and that Redfish is enabled",
			r.host.BMC.Address.Endpoint, serviceRoot)
	}
	return r.explainStatus(err, serviceRoot)
}

func (r redfish) explainStatus(err error, path string) error {
	reply, ok := errors.AsType[*common.Error](err)
	if !ok {
		return err
	}
	switch reply.HTTPReturnedStatusCode {
	case http.StatusUnauthorized:
		return wrongPassword()
	case http.StatusForbidden:
		return failed(Privilege, "the account may not read %s; give it the Administrator role, and change its password if the BMC demands that", path)
	case http.StatusNotFound:
		return failed(SystemPath, "the BMC has no %s", path)
	}
	return failed(BadAnswer, "the BMC answered %s with status %d, %s; it may be busy or restarting", path, reply.HTTPReturnedStatusCode, r.quoted(reply.Message))
}

// get decodes into our own small types: gofish's refuse a whole resource for one odd field.
func (r redfish) get(path string, into any) error {
	response, err := r.client.Get(strings.TrimPrefix(path, r.host.BMC.Address.Endpoint))
	if err != nil {
		return r.explainStatus(err, path)
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(into)
	if _, oddField := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !oddField {
		return failed(SystemPath, "%s is not a Redfish resource", path)
	}
	return nil
}

type link struct {
	Path string `json:"@odata.id"`
}

type collection struct {
	Members []link
}

// members reads each resource of the collection at a link, which may be absent.
func members[T any](r redfish, at link) ([]T, error) {
	if at.Path == "" {
		return nil, nil
	}
	var list collection
	if err := r.get(at.Path, &list); err != nil {
		return nil, err
	}
	resources := make([]T, len(list.Members))
	for i, member := range list.Members {
		if err := r.get(member.Path, &resources[i]); err != nil {
			return nil, err
		}
	}
	return resources, nil
}
