package cli

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/status"
)

// sticksOnce is healthy at its first look, stuck for the next three, and then healthy again.
type sticksOnce struct{ looks atomic.Int32 }

func (s *sticksOnce) Healthy() error {
	if look := s.looks.Add(1); look >= 2 && look <= 4 {
		return errors.New("the work loop of m0 is stuck")
	}
	return nil
}

func (s *sticksOnce) Status() status.Status {
	return status.Status{Phase: status.Phase(strings.Repeat("x", int(s.looks.Load())))}
}

func TestTheWatchdogIsFedOnlyWhileTheWorkLoopTurns(t *testing.T) {
	socket, err := net.ListenPacket("unixgram", filepath.Join(t.TempDir(), "s"))
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	t.Setenv("NOTIFY_SOCKET", socket.LocalAddr().String())
	t.Setenv("WATCHDOG_USEC", "3000")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go notifySystemd(ctx, &sticksOnce{}, zap.NewNop())

	_ = socket.SetDeadline(time.Now().Add(time.Minute))
	for _, want := range []string{
		"READY=1", "WATCHDOG=1\nSTATUS=x,", "STATUS=the work loop of m0 is stuck", "WATCHDOG=1\nSTATUS=xxxxx,",
	} {
		message := make([]byte, 4096)
		length, _, err := socket.ReadFrom(message)
		if err != nil || !strings.HasPrefix(string(message[:length]), want) {
			t.Fatalf("got %q, %v; want %q", message[:length], err, want)
		}
	}
}

func TestTheStatusLineIsOneShortLine(t *testing.T) {
	current := status.Status{Phase: status.Provisioning, Hosts: []status.Host{
		{Name: "m0", Phase: host.PhaseDeployed},
		{Name: "m1", WaitingFor: "the agent"},
		{Name: "m2", Phase: host.PhaseBlocked, Error: "the BMC said\nMAINPID=1"},
	}}
	const want = "provisioning, 1 of 3 hosts installed; m2 is blocked: the BMC said MAINPID=1; m1 waits for the agent"
	if got := statusLine(current); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	current.Error = strings.Repeat("é", 5000)
	if length := len(statusLine(current)); length > 4000 {
		t.Errorf("systemd would drop these %d bytes", length)
	}
}
