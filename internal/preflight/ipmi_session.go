package preflight

import (
	"context"
	"errors"
	"net"
	"sync/atomic"

	ipmi "github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/command/app"
	"github.com/bougou/go-ipmi/pkg/rmcpplus"
	"github.com/bougou/go-ipmi/pkg/types"
)

// ipmiSession is an RMCP+ session that the BMC has begun, on a socket of its own.
type ipmiSession struct {
	client *ipmi.Client
	socket *watchedSocket
	id     uint32
	suite  types.CipherSuiteID
}

// Dial hands the library our socket, which was resolved within the deadline.
func (s *ipmiSession) Dial(_, _ string) (net.Conn, error) { return s.socket, nil }

// authenticate goes step by step, since the library's Connect loses the cause and tries the password with every suite.
func (s *ipmiSession) authenticate(ctx context.Context) error {
	opened, err := s.client.OpenSession(ctx)
	if status, ok := errors.AsType[*types.RmcpStatusError](s.socket.refusalOr(err)); ok && status.StatusCode() != types.RmcpStatusCodeNoResToCreateSess {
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
