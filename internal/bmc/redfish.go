package bmc

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/metalstrap/metalstrap/internal/secret"
)

const (
	serviceRoot = "/redfish/v1/"
	// parallelRequests is how many requests one call has in flight by default. A BMC has only a few workers.
	parallelRequests = 4
	maxReplyBytes    = 4 << 20
	maxMembers       = 512
	maxRedirects     = 5
)

// redfish is one call's connection to a Redfish service. It is safe for concurrent use once it has logged in.
type redfish struct {
	access  Access
	account *account
	client  *http.Client
	// slots holds a token for each request in flight.
	slots    chan struct{}
	answered func()
	// closingTimeout is what a login or logout is given after the call's context has ended.
	closingTimeout time.Duration
	credentials    credentials
	sessionPath    string
	// system is the one that the address names, once findSystem has read it.
	system *system
}

// credentials are what a request proves itself with. The zero value proves nothing.
type credentials struct {
	token string
	basic bool
}

// request is one Redfish request. Only its path is taken from a link, so that no password leaves for another host.
type request struct {
	method, path string
	body         any
	etag         string
	credentials  credentials
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

// withRedfish logs in, calls use, and logs out.
func (c Client) withRedfish(parent context.Context, access Access, use func(context.Context, *redfish) error) error {
	since := c.since()
	ctx, answered, stop := whileAnswering(parent)
	defer stop()
	connections := cmp.Or(c.Connections, parallelRequests)
	transport := &http.Transport{
		TLSClientConfig:     c.tlsConfig(access.DisableCertificateVerification),
		DialContext:         (&net.Dialer{Resolver: c.Resolver, Timeout: SilenceTimeout}).DialContext,
		TLSHandshakeTimeout: SilenceTimeout,
		MaxIdleConnsPerHost: connections,
		MaxConnsPerHost:     connections,
		// TLS has buffers of its own, and a large rack has hundreds of connections.
		ReadBufferSize:  512,
		WriteBufferSize: 512,
	}
	defer transport.CloseIdleConnections()
	r := &redfish{
		access:         access,
		account:        c.Logins.account(access),
		client:         &http.Client{Transport: transport, CheckRedirect: stayOnBMC},
		slots:          make(chan struct{}, connections),
		answered:       answered,
		closingTimeout: logoutTimeout,
	}
	err := r.logIn(ctx, since)
	defer r.logOut(ctx)
	if err == nil {
		err = use(ctx, r)
	}
	if err != nil {
		return explain(ctx, err, access.Address)
	}
	return nil
}

// stayOnBMC keeps a redirect from carrying the password or the token elsewhere.
func stayOnBMC(next *http.Request, earlier []*http.Request) error {
	endpoint := func(u *url.URL) string {
		return strings.ToLower(u.Scheme + "://" + strings.TrimSuffix(strings.TrimSuffix(u.Host, ":443"), ":80"))
	}
	if endpoint(next.URL) != endpoint(earlier[0].URL) {
		return failed(Protocol, "the BMC sends its clients on to %s; if that is the right BMC, put it in bmc.address",
			endpoint(next.URL))
	}
	if len(earlier) > maxRedirects {
		return errors.New("it redirects in a circle")
	}
	return nil
}

// send makes one request, and returns whatever the BMC answers.
func (r *redfish) send(ctx context.Context, req request) (reply, error) {
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-ctx.Done():
		return reply{}, ctx.Err()
	}
	message, err := r.encode(ctx, req)
	if err != nil {
		return reply{}, err
	}
	response, err := r.client.Do(message)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if err != nil {
		return reply{}, err
	}
	r.answered()
	return reply{response.StatusCode, response.Header, body}, nil
}

func (r *redfish) encode(ctx context.Context, req request) (*http.Request, error) {
	target, err := url.Parse(req.path)
	if err != nil {
		return nil, failed(BadAnswer, "the BMC links to %s, which is not a path", r.quoted(req.path))
	}
	var body []byte
	if req.body != nil {
		if body, err = json.Marshal(req.body); err != nil {
			return nil, err
		}
	}
	address := r.access.Address.Endpoint + "/" + strings.TrimPrefix(target.RequestURI(), "/")
	message, err := http.NewRequestWithContext(ctx, req.method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	message.Header.Set("Accept", "application/json")
	message.Header.Set("OData-Version", "4.0")
	if req.body != nil {
		message.Header.Set("Content-Type", "application/json")
	}
	if req.etag != "" {
		message.Header.Set("If-Match", req.etag)
	}
	if req.credentials.basic {
		message.SetBasicAuth(r.access.Username, r.access.Password.Reveal())
	} else if req.credentials.token != "" {
		message.Header.Set("X-Auth-Token", req.credentials.token)
	}
	return message, nil
}

// do makes a request as the account, and turns a refusal into an error.
func (r *redfish) do(ctx context.Context, req request) (reply, error) {
	req.credentials = r.credentials
	answer, err := r.send(ctx, req)
	if err == nil && answer.status >= http.StatusMultipleChoices {
		err = r.explainRefusal(req, answer)
	}
	return answer, err
}

// get reads a resource. It asks again when the BMC sheds load, as some do under a few requests at once.
func (r *redfish) get(ctx context.Context, path string, into any) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = 200 * time.Millisecond
	answer, err := backoff.Retry(ctx, func() (reply, error) {
		answer, err := r.do(ctx, request{method: http.MethodGet, path: path})
		if err != nil && !wasDropped(err) && !hasStatus(err, http.StatusTooManyRequests, http.StatusServiceUnavailable) {
			err = backoff.Permanent(err)
		}
		return answer, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(4))
	if err != nil {
		return err
	}
	if !decode(answer.body, into) {
		return failed(BadAnswer, "the BMC answered %s with a web page or other text, not with Redfish; "+
			"it may be starting or updating, else restart it", path)
	}
	if versioned, ok := into.(interface{ setETag(string) }); ok {
		versioned.setETag(answer.header.Get("ETag"))
	}
	return nil
}

// decode reports whether the body is JSON. A field of an unexpected type, which BMCs often send, is left empty.
func decode(body []byte, into any) bool {
	err := json.Unmarshal(body, into)
	_, oddField := errors.AsType[*json.UnmarshalTypeError](err)
	return err == nil || oddField
}

// resource is what every Redfish resource has.
type resource struct {
	Path string `json:"@odata.id"`
	ETag string `json:"@odata.etag"`
}

func (r *resource) setETag(header string) { r.ETag = cmp.Or(header, r.ETag) }
func (r *resource) setPath(path string)   { r.Path = path }

type link struct {
	Path string `json:"@odata.id"`
}

// samePath reports whether two links lead to one resource. BMCs aren't consistent about the last slash.
func samePath(a, b string) bool {
	return strings.EqualFold(strings.TrimSuffix(a, "/"), strings.TrimSuffix(b, "/"))
}

// list returns the links of a collection, from all its pages. An absent collection has none.
func (r *redfish) list(ctx context.Context, collection link) ([]link, error) {
	var links []link
	for path := collection.Path; path != ""; {
		var page struct {
			Members []link
			Next    string `json:"Members@odata.nextLink"`
		}
		if err := r.get(ctx, path, &page); err != nil {
			return links, err
		}
		links = append(links, page.Members...)
		if len(page.Members) == 0 || page.Next == path {
			break
		}
		if len(links) > maxMembers {
			return nil, failed(BadAnswer, "the BMC lists more than %d members of %s", maxMembers, collection.Path)
		}
		path = page.Next
	}
	return links, nil
}

// members reads each resource of a collection. With an error, it still returns those that could be read.
func members[T any](ctx context.Context, r *redfish, collection link) ([]T, error) {
	links, listErr := r.list(ctx, collection)
	resources, err := getAll[T](ctx, r, links)
	return resources, cmp.Or(listErr, err)
}

// getAll reads the resources at the links. With an error, it still returns those that could be read.
func getAll[T any](ctx context.Context, r *redfish, links []link) ([]T, error) {
	return collect(links, func(at link) ([]T, error) {
		if at.Path == "" {
			return nil, nil
		}
		var member T
		if err := r.get(ctx, at.Path, &member); err != nil {
			return nil, err
		}
		if located, ok := any(&member).(interface{ setPath(string) }); ok {
			located.setPath(at.Path)
		}
		return []T{member}, nil
	})
}

// collect calls read for a few items at a time. It returns all the results in the items' order, and the first error.
func collect[In, Out any](items []In, read func(In) ([]Out, error)) ([]Out, error) {
	results := make([][]Out, len(items))
	errs := make([]error, len(items))
	running := make(chan struct{}, parallelRequests)
	var all sync.WaitGroup
	for i, item := range items {
		running <- struct{}{}
		work := func() {
			results[i], errs[i] = read(item)
			<-running
		}
		// Most lists have one item, and goroutines' stacks are much of the memory that a large rack takes.
		if i == len(items)-1 {
			work()
		} else {
			all.Go(work)
		}
	}
	all.Wait()
	return slices.Concat(results...), cmp.Or(errs...)
}

// refusal is the body of a Redfish error.
type refusal struct {
	Error struct {
		Code, Message string
		Details       []struct {
			ID      string `json:"MessageId"`
			Message string
		} `json:"@Message.ExtendedInfo"`
	}
}

// readRefusal returns the BMC's own message, and its codes for it. The first message often only points to the details.
func readRefusal(body []byte) (message, codes string) {
	var refused refusal
	decode(body, &refused)
	var details []string
	codes = refused.Error.Code
	for _, detail := range refused.Error.Details {
		details = append(details, cmp.Or(detail.Message, detail.ID))
		codes += " " + detail.ID
	}
	return cmp.Or(strings.Join(details, " "), refused.Error.Message), codes
}

func (r *redfish) explainRefusal(req request, answer reply) *Error {
	message, codes := readRefusal(answer.body)
	said := fmt.Sprintf("status %d", answer.status)
	if message != "" {
		said += ", " + r.quoted(message)
	}
	verb := "change"
	if req.method == http.MethodGet {
		verb = "read"
	}
	var failure *Error
	switch words := strings.ToLower(message + codes); {
	case answer.status == http.StatusUnauthorized:
		r.account.acceptsBasicAuth.Store(false)
		failure = wrongPassword()
	case strings.Contains(words, "licens"), strings.Contains(words, "licenc"):
		failure = failed(Licence, "the BMC needs a licence to %s %s (%s); install one on the BMC", verb, req.path, said)
	case answer.status == http.StatusForbidden:
		failure = failed(Privilege, "the account may not %s %s (%s); give it the Administrator role, "+
			"and change its password if the BMC demands that", verb, req.path, said)
	case answer.status == http.StatusNotFound:
		failure = failed(BadAnswer, "the BMC has no %s", req.path)
	default:
		failure = failed(BadAnswer, "the BMC answered %s with %s; it may be busy or restarting", req.path, said)
	}
	failure.Status = answer.status
	return failure
}

// quoted makes a BMC's own words fit for a message: short, and without the password or token that it may echo.
func (r *redfish) quoted(text string) string {
	var redactor secret.Redactor
	password := r.access.Password
	redactor.Add(password, secret.New(r.access.Username+":"+password.Reveal()), secret.New(r.credentials.token))
	return fmt.Sprintf("%.200q", redactor.Redact(text))
}
