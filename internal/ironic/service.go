package ironic

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/clock"
	"github.com/metalstrap/metalstrap/internal/process"
	"github.com/metalstrap/metalstrap/internal/secret"
)

const (
	mostFailedStarts = 3
	startTimeout     = 10 * time.Minute
)

// Settings is what the daemon's own Ironic is configured from.
type Settings struct {
	// Dir is Ironic's alone. Its database there holds the BMC passwords.
	Dir       string
	AgentLogs string
	InstallID string
	// PublicURL and MediaURL are the daemon's ports, as hosts reach them.
	PublicURL    string
	MediaURL     string
	BMCAuthority string
}

// Service is an Ironic that the daemon runs, on a private loopback port.
type Service struct {
	settings Settings
	endpoint Endpoint
	launcher Launcher
	output   io.Writer
	// reservation is a socket that keeps the port ours while Ironic isn't listening.
	reservation *os.File
}

// NewService picks the port and the credentials. It starts nothing.
func NewService(settings Settings) (*Service, error) {
	reservation, port, err := reserveLoopbackPort()
	if err != nil {
		return nil, fmt.Errorf("reserve a port for Ironic: %w", err)
	}
	address := &url.URL{Scheme: "http", Host: fmt.Sprintf("127.0.0.1:%d", port)}
	endpoint := Endpoint{URL: address, Username: "metalstrap", Password: secret.Generate()}
	return &Service{settings: settings, endpoint: endpoint, reservation: reservation}, nil
}

// Endpoint is where the service answers while it runs.
func (s *Service) Endpoint() Endpoint { return s.endpoint }

// Run keeps Ironic running until ctx ends, or until it has failed to start several times in a row.
func (s *Service) Run(ctx context.Context, launcher Launcher, output io.Writer, log *zap.Logger) error {
	defer s.reservation.Close()
	s.launcher, s.output = launcher, output
	for failedStarts := 0; ; {
		wasReady, err := s.runOnce(ctx, log)
		if ctx.Err() != nil {
			return nil
		}
		if failedStarts++; wasReady {
			failedStarts = 0
		} else if failedStarts == mostFailedStarts {
			return fmt.Errorf("Ironic won't start: %w", err)
		}
		log.Warn("starting Ironic again", zap.Error(err))
		if clock.Sleep(ctx, time.Duration(failedStarts)*time.Second) != nil {
			return nil
		}
	}
}

func (s *Service) runOnce(ctx context.Context, log *zap.Logger) (wasReady bool, err error) {
	if err := s.writeFolder(); err != nil {
		return false, err
	}
	if err := s.ensureDatabase(ctx); err != nil {
		return false, err
	}
	child, err := s.start("ironic")
	if err != nil {
		return false, err
	}
	defer child.Stop()
	if err := s.awaitReady(ctx, child); err != nil {
		return false, err
	}
	log.Info("Ironic is ready")
	select {
	case <-child.Done():
		return true, child.Err()
	case <-ctx.Done():
		if errors.Is(context.Cause(ctx), ErrNoLongerNeeded) {
			child.Kill()
		}
		return true, nil
	}
}

// ErrNoLongerNeeded as the cause of Run's end spares the wait for an orderly stop.
var ErrNoLongerNeeded = errors.New("Ironic is no longer needed")

func (s *Service) ensureDatabase(ctx context.Context) error {
	if s.hasDatabase() {
		return nil
	}
	if err := errors.Join(process.EndLeftover(s.spec("ironic")), s.emptyDatabase()); err != nil {
		return err
	}
	child, err := s.start("ironic-dbsync", "create_schema")
	if err != nil {
		return err
	}
	defer child.Stop()
	select {
	case <-child.Done():
	case <-ctx.Done():
		return ctx.Err()
	}
	if !child.Succeeded() {
		return child.Err()
	}
	return os.WriteFile(s.path(schemaMark), []byte(s.settings.InstallID), 0o600)
}

func (s *Service) awaitReady(ctx context.Context, child *process.Child) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	client := NewClient(s.endpoint, "")
	for {
		err := client.Ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-child.Done():
			return child.Err()
		case <-ctx.Done():
			return err
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (s *Service) start(program string, arguments ...string) (*process.Child, error) {
	return process.Start(s.spec(program, arguments...))
}

func (s *Service) spec(program string, arguments ...string) process.Spec {
	command := append([]string{program, "--config-file", s.path(configFile)}, arguments...)
	spec := s.launcher.spec([]string{s.settings.Dir, s.settings.AgentLogs}, command...)
	spec.Output, spec.PIDFile = s.output, pidFile(s.settings.Dir)
	return spec
}

// pidFile is beside the folder, so that it outlasts the folder's loss.
func pidFile(dir string) string { return filepath.Clean(dir) + ".pid" }

// Discard ends any Ironic left in dir by an earlier run, and deletes its database.
func Discard(dir string) error {
	launcher, _ := FindLauncher()
	leftover := launcher.spec(nil, "ironic")
	leftover.PIDFile = pidFile(dir)
	if err := process.EndLeftover(leftover); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(dir), os.RemoveAll(pidFile(dir)))
}

// reserveLoopbackPort binds without listening, which lets a server with SO_REUSEADDR bind the same port.
func reserveLoopbackPort() (*os.File, int, error) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, 0, err
	}
	socket := os.NewFile(uintptr(fd), "reservation")
	err = errors.Join(
		syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}),
		syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	bound, nameErr := syscall.Getsockname(fd)
	if err = errors.Join(err, nameErr); err != nil {
		socket.Close()
		return nil, 0, err
	}
	return socket, bound.(*syscall.SockaddrInet4).Port, nil
}
