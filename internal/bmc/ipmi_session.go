package bmc

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	ipmi "github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/command/app"
	"github.com/bougou/go-ipmi/pkg/rmcpplus"
	"github.com/bougou/go-ipmi/pkg/types"
)

// ipmiSession is an RMCP+ session that the BMC has begun, on a socket of its own.
type ipmiSession struct {
	client   *ipmi.Client
	socket   *watchedSocket
	id       uint32
	suite    types.CipherSuiteID
	address  Address
	answered func()
}

var errSuiteRefused = errors.New("the cipher suite was refused")

// withIPMI logs in, calls use, and logs out.
func (c Client) withIPMI(parent context.Context, access Access, use func(context.Context, *ipmiSession) error) error {
	ctx, answered, stop := whileAnswering(parent)
	defer stop()
	var s *ipmiSession
	err := c.Logins.account(access).try(ctx, c.since(), func() (err error) {
		s, err = c.openIPMI(ctx, access)
		return err
	})
	if err != nil {
		return explain(ctx, err, access.Address)
	}
	defer s.close(ctx)
	s.answered = answered
	answered()
	s.client.WithRetry(3)
	_, err = s.client.SetSessionPrivilegeLevel(ctx, privilegeOf(access.Address))
	if _, refused := errors.AsType[*types.ResponseError](err); refused {
		return lacksPrivilege(access.Address)
	}
	if err = s.outcome(err); err == nil {
		err = use(ctx, s)
	}
	if err != nil {
		return explain(ctx, err, access.Address)
	}
	return nil
}

// outcome notes a command's answer as progress, and names a missing one, for which the library has no error type.
func (s *ipmiSession) outcome(err error) error {
	refusal, refused := errors.AsType[*types.ResponseError](err)
	if err != nil && !refused {
		return context.DeadlineExceeded
	}
	s.answered()
	const insufficientPrivilege = 0xd4
	if refused && refusal.CompletionCode() == insufficientPrivilege {
		return lacksPrivilege(s.address)
	}
	return err
}

// openIPMI offers the two suites that encrypt, the stronger first. Some BMCs ignore one that they lack,
// and UDP loses packets, so silence moves on to the next and comes round again with a longer timeout.
func (c Client) openIPMI(ctx context.Context, access Access) (*ipmiSession, error) {
	for timeout := time.Second; ctx.Err() == nil; timeout *= 2 {
		silent := false
		for _, suite := range []types.CipherSuiteID{types.CipherSuiteID17, types.CipherSuiteID3} {
			s, err := c.handshake(ctx, access, suite, timeout)
			switch {
			case isTimeout(err) && !errors.As(err, new(*net.DNSError)):
				silent = true
			case !errors.Is(err, errSuiteRefused):
				return s, err
			}
		}
		if !silent {
			return nil, failed(Protocol, "the BMC accepts neither IPMI cipher suite 17 nor 3; enable one, or use Redfish")
		}
	}
	return nil, context.DeadlineExceeded
}

// handshake uses a new socket, so that a late answer to an earlier try can't be taken for its own.
func (c Client) handshake(
	ctx context.Context, access Access, suite types.CipherSuiteID, timeout time.Duration,
) (*ipmiSession, error) {
	address := access.Address
	client, err := ipmi.NewClient(address.Host, 0, access.Username, access.Password.Reveal())
	if err != nil {
		return nil, wrongPassword()
	}
	dialer := net.Dialer{Resolver: c.Resolver}
	socket, err := dialer.DialContext(ctx, "udp", net.JoinHostPort(address.Host, address.Port))
	if err != nil {
		return nil, err
	}
	s := &ipmiSession{client: client, socket: &watchedSocket{Conn: socket}, suite: suite, address: address}
	client.WithUDPProxy(s).WithRetry(0).WithTimeout(timeout)
	client.WithCipherSuiteID(suite).WithMaxPrivilegeLevel(privilegeOf(address))
	if err := s.authenticate(ctx); err != nil {
		socket.Close()
		return nil, explainHandshake(s.socket.refusalOr(err), address)
	}
	return s, nil
}

func explainHandshake(err error, address Address) error {
	if errors.Is(err, ipmi.ErrRAKPAuthentication) {
		return wrongPassword()
	}
	status, ok := errors.AsType[*types.RmcpStatusError](err)
	if !ok {
		return err
	}
	switch status.StatusCode() {
	case types.RmcpStatusCodeUnauthorizedName, types.RmcpStatusCodeInvalidNameLength,
		types.RmcpStatusCodeInvalidIntegrityCheckValue:
		return wrongPassword()
	case types.RmcpStatusCodeInvalidRole, types.RmcpStatusCodeUnauthorizedRoleOfPriLevel:
		return lacksPrivilege(address)
	}
	return failed(BadAnswer, "the BMC refused an IPMI session (%v); it may be busy", status)
}

func lacksPrivilege(address Address) error {
	return failed(Privilege, "the account lacks the IPMI privilege %s; "+
		"raise it on the BMC, or end bmc.address with ?privilegelevel=OPERATOR", address.Privilege)
}

func privilegeOf(address Address) types.PrivilegeLevel {
	switch address.Privilege {
	case "CALLBACK":
		return types.PrivilegeLevelCallback
	case "USER":
		return types.PrivilegeLevelUser
	case "OPERATOR":
		return types.PrivilegeLevelOperator
	}
	return types.PrivilegeLevelAdministrator
}

// Dial hands the library our socket, which was resolved within the deadline.
func (s *ipmiSession) Dial(_, _ string) (net.Conn, error) { return s.socket, nil }

// authenticate goes step by step, since the library's Connect loses the cause and tries the password with every suite.
func (s *ipmiSession) authenticate(ctx context.Context) error {
	opened, err := s.client.OpenSession(ctx)
	status, refused := errors.AsType[*types.RmcpStatusError](s.socket.refusalOr(err))
	if refused && status.StatusCode() != types.RmcpStatusCodeNoResToCreateSess {
		return errSuiteRefused
	}
	if err != nil {
		return err
	}
	s.id = opened.ManagedSystemSessionID
	if _, err := s.client.RAKPMessage1(ctx); err != nil {
		s.abandon(ctx)
		return err
	}
	_, err = s.client.RAKPMessage3(ctx)
	return err
}

// abandon frees the half-open session, of which a BMC has only a few. No answer is due.
func (s *ipmiSession) abandon(ctx context.Context) {
	goodbye := &rmcpplus.RAKPMessage3{
		RmcpStatusCode:         types.RmcpStatusCodeInvalidIntegrityCheckValue,
		ManagedSystemSessionID: s.id,
	}
	if packet, err := s.client.BuildRmcpRequest(ctx, goodbye); err == nil {
		_, _ = s.socket.Write(packet.Pack())
	}
}

func (s *ipmiSession) close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), logoutTimeout)
	defer cancel()
	_, _ = s.client.CloseSession(ctx, &app.CloseSessionRequest{SessionID: s.id})
	s.socket.Close()
}

// watchedSocket notes the status of a handshake reply. A BMC may end a refusal
// right after that status, which the library takes for a broken packet.
type watchedSocket struct {
	net.Conn
	status atomic.Uint32
}

func (s *watchedSocket) Read(packet []byte) (int, error) {
	const (
		payloadType, status        = 5, 17
		openResponse, rakp2, rakp4 = 0x11, 0x13, 0x15
	)
	n, err := s.Conn.Read(packet)
	if kind := packet[payloadType]; n > status && (kind == openResponse || kind == rakp2 || kind == rakp4) {
		s.status.Store(uint32(packet[status]))
	}
	return n, err
}

func (s *watchedSocket) refusalOr(err error) error {
	if status := s.status.Load(); err != nil && status != 0 && !errors.Is(err, errSuiteRefused) {
		return types.NewRmcpStatusError(types.RmcpStatusCode(status))
	}
	return err
}
