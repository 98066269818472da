package preflight

import (
	"context"
	"errors"
	"net"
	"strconv"
	"time"

	ipmi "github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/types"
)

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
	s := &ipmiSession{client: client, socket: &watchedSocket{Conn: socket}, suite: suite}
	client.WithUDPProxy(s).WithRetry(0).WithTimeout(wait).WithCipherSuiteID(suite).WithMaxPrivilegeLevel(v.privilege())
	if err := s.authenticate(ctx); err != nil {
		socket.Close()
		return nil, v.explainHandshake(s.socket.refusalOr(err))
	}
	return s, nil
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
