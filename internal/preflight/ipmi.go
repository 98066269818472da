package preflight

import (
	"context"
	"errors"
	"net"
	"strconv"
	"time"

	ipmi "github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/command/app"
	"github.com/bougou/go-ipmi/pkg/rmcpplus"
	"github.com/bougou/go-ipmi/pkg/types"
)

// ipmiSession is an RMCP+ session that the BMC has begun, on a socket of its own.
type ipmiSession struct {
	client *ipmi.Client
	socket net.Conn
	id     uint32
	suite  types.CipherSuiteID
}

// Dial hands the library our socket, which was resolved within the deadline.
func (s *ipmiSession) Dial(_, _ string) (net.Conn, error) { return s.socket, nil }

func (v *visit) readIPMI(ctx context.Context) error {
	var s *ipmiSession
	err := v.Logins.try(ctx, v.host.BMC, v.start, func() (err error) {
		s, err = v.openIPMI(ctx)
		return err
	})
	if err != nil {
		return err
	}
	defer s.close(ctx)
	s.client.WithRetry(3)
	if _, err := s.client.SetSessionPrivilegeLevel(ctx, v.privilege()); err != nil {
		if _, answered := errors.AsType[*types.ResponseError](err); answered {
			return v.lacksPrivilege()
		}
		return silenceOr(err)
	}
	chassis, err := s.client.GetChassisStatus(ctx)
	if err != nil {
		return silenceOr(err)
	}
	v.report.IPMICipherSuite, v.report.PoweredOn = strconv.Itoa(int(s.suite)), chassis.PowerIsOn
	v.okf("IPMI answers: cipher suite %d, power %s", s.suite, map[bool]string{true: "on", false: "off"}[chassis.PowerIsOn])
	return nil
}

// silenceOr names a command that got no answer, for which the library has no error type.
func silenceOr(err error) error {
	if _, answered := errors.AsType[*types.ResponseError](err); answered {
		return err
	}
	return context.DeadlineExceeded
}

// openIPMI offers the two suites that encrypt, the stronger first. Some BMCs ignore one that they lack,
// and UDP loses packets, so silence moves on to the next and comes round again with more patience.
func (v *visit) openIPMI(ctx context.Context) (*ipmiSession, error) {
	for wait := time.Second; ctx.Err() == nil; wait *= 2 {
		silent := false
		for _, suite := range []types.CipherSuiteID{types.CipherSuiteID17, types.CipherSuiteID3} {
			s, err := v.handshake(ctx, suite, wait)
			switch {
			case isTimeout(err) && !errors.As(err, new(*net.DNSError)):
				silent = true
			case !errors.Is(err, errSuiteRefused):
				return s, err
			}
		}
		if !silent {
			return nil, failed(Protocol, "the BMC accepts neither IPMI cipher suite 17 nor 3; enable one of them, or use Redfish")
		}
	}
	return nil, context.DeadlineExceeded
}

var errSuiteRefused = errors.New("the cipher suite was refused")

// handshake uses a new socket, so that a late answer to an earlier try can't be taken for its own.
func (v *visit) handshake(ctx context.Context, suite types.CipherSuiteID, wait time.Duration) (*ipmiSession, error) {
	access := v.host.BMC
	client, err := ipmi.NewClient(access.Address.Host, 0, access.Username, access.Password.Reveal())
	if err != nil {
		return nil, wrongPassword()
	}
	dialer := net.Dialer{Resolver: v.Resolver}
	socket, err := dialer.DialContext(ctx, "udp", net.JoinHostPort(access.Address.Host, access.Address.Port))
	if err != nil {
		return nil, err
	}
	s := &ipmiSession{client: client, socket: socket, suite: suite}
	client.WithUDPProxy(s).WithRetry(0).WithTimeout(wait).WithCipherSuiteID(suite).WithMaxPrivilegeLevel(v.privilege())
	if err := s.authenticate(ctx); err != nil {
		socket.Close()
		return nil, v.explainHandshake(err)
	}
	return s, nil
}

// authenticate goes step by step, since the library's Connect loses the cause and tries the password with every suite.
func (s *ipmiSession) authenticate(ctx context.Context) error {
	opened, err := s.client.OpenSession(ctx)
	if status, ok := errors.AsType[*types.RmcpStatusError](err); ok && status.StatusCode() != types.RmcpStatusCodeNoResToCreateSess {
		return errSuiteRefused
	} else if err != nil {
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
	goodbye := &rmcpplus.RAKPMessage3{RmcpStatusCode: types.RmcpStatusCodeInvalidIntegrityCheckValue, ManagedSystemSessionID: s.id}
	if packet, err := s.client.BuildRmcpRequest(ctx, goodbye); err == nil {
		_, _ = s.socket.Write(packet.Pack())
	}
}

func (s *ipmiSession) close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closingGrace)
	defer cancel()
	_, _ = s.client.CloseSession(ctx, &app.CloseSessionRequest{SessionID: s.id})
	s.socket.Close()
}

func (v *visit) explainHandshake(err error) error {
	if errors.Is(err, ipmi.ErrRAKPAuthentication) {
		return wrongPassword()
	}
	status, ok := errors.AsType[*types.RmcpStatusError](err)
	if !ok {
		return err
	}
	switch status.StatusCode() {
	case types.RmcpStatusCodeUnauthorizedName, types.RmcpStatusCodeInvalidNameLength, types.RmcpStatusCodeInvalidIntegrityCheckValue:
		return wrongPassword()
	case types.RmcpStatusCodeInvalidRole, types.RmcpStatusCodeUnauthorizedRoleOfPriLevel:
		return v.lacksPrivilege()
	}
	return failed(BadAnswer, "the BMC refused an IPMI session (%v); it may be busy", status)
}

func (v *visit) lacksPrivilege() error {
	return failed(Privilege, "the account lacks the IPMI privilege %s; raise it on the BMC, or end bmc.address with ?privilegelevel=OPERATOR", v.host.BMC.Address.Privilege)
}

func (v *visit) privilege() types.PrivilegeLevel {
	switch v.host.BMC.Address.Privilege {
	case "CALLBACK":
		return types.PrivilegeLevelCallback
	case "USER":
		return types.PrivilegeLevelUser
	case "OPERATOR":
		return types.PrivilegeLevelOperator
	}
	return types.PrivilegeLevelAdministrator
}
