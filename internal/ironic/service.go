package ironic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/process"
	"github.com/metalstrap/metalstrap/internal/secret"
)

const (
	mostFailedStarts = 3
	// A healthy start takes seconds, but minutes on a very busy machine. So a silent one is reported
	// after slowStart, and given up only after startTimeout.
	slowStart    = 45 * time.Second
	startTimeout = 10 * time.Minute
)

const (
	// StartFailed means that Ironic ended, or kept restarting its worker, before it answered.
	StartFailed finding.Cause = "ironic-start-failed"
	// StartSlow means that Ironic runs, and has neither answered nor failed for a long time.
	StartSlow finding.Cause = "ironic-start-slow"
)

// ErrNoLongerNeeded as the cause of Run's end spares the wait for an orderly stop.
var ErrNoLongerNeeded = errors.New("Ironic is no longer needed")

var (
	errCrashLoop    = errors.New("its worker keeps failing")
	errStartTimeout = fmt.Errorf("it has not answered in %s", startTimeout)
)

// Wait is what keeps Ironic from being ready, for the daemon's status. The zero value ends the wait.
type Wait struct {
	// For completes "waiting for ...".
	For string
	// Problem and Cause say why that takes long. They are empty while all is well.
	Problem string
	Cause   finding.Cause
}

func (w Wait) tell(report func(Wait)) {
	if report != nil {
		report(w)
	}
}

// Settings is what the daemon's own Ironic is configured from.
type Settings struct {
	// Dir is Ironic's alone. Its database there holds the BMC passwords.
	Dir       string
	AgentLogs string
	InstallID string
	// PublicURL and MediaURL are the daemon's ports, as hosts reach them.
	PublicURL string
	MediaURL  string
	BMCCA     string
	// Report, if set, is told whenever Ironic is starting, and what has gone wrong with that.
	Report func(Wait)
}

// Service is an Ironic that the daemon runs, on a private loopback port.
type Service struct {
	settings Settings
	endpoint Endpoint
	launcher Launcher
	output   io.Writer
	log      *zap.Logger
	// lacksDellPower is set once Ironic has said that it has no such power interface.
	lacksDellPower bool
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

// Run keeps Ironic running until ctx ends. It fails if Ironic won't start, with Ironic's last exception.
func (s *Service) Run(ctx context.Context, launcher Launcher, output io.Writer, log *zap.Logger) error {
	defer s.reservation.Close()
	s.launcher, s.output, s.log = launcher, output, log
	err := s.keepRunning(ctx)
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("Ironic won't start: %w", err)
}

func (s *Service) keepRunning(ctx context.Context) error {
	// The API can answer from the database of an earlier start, a moment before the conductor fails.
	falseStarts := 0
	for {
		running, err := s.startWithRetries(ctx)
		if err != nil {
			return err
		}
		readyAt := time.Now()
		err = running.watch(ctx)
		if failedByItself(err) && time.Since(readyAt) < slowStart {
			falseStarts++
		} else {
			falseStarts = 0
		}
		if ctx.Err() != nil || errors.Is(err, errCrashLoop) || falseStarts == mostFailedStarts {
			return running.output.explain(err)
		}
		s.log.Warn("starting Ironic again", zap.Error(err))
	}
}

// failedByItself reports whether Ironic exited as Python does on an exception, and so was not killed.
func failedByItself(err error) bool {
	exit, exited := errors.AsType[*exec.ExitError](err)
	return exited && exit.ExitCode() == 1
}

func (s *Service) startWithRetries(ctx context.Context) (*instance, error) {
	s.reportStart("", nil)
	defer Wait{}.tell(s.settings.Report)
	attempt := func() (*instance, error) {
		running, err := s.start(ctx)
		switch {
		case errors.Is(err, errStartTimeout):
			return nil, backoff.Permanent(err)
		case err != nil && saysLacksDellPower(err):
			s.lacksDellPower = true
		}
		return running, err
	}
	failed := func(err error, _ time.Duration) {
		s.log.Warn("starting Ironic again", zap.Error(err))
		s.reportStart(StartFailed, err)
	}
	return backoff.Retry(ctx, attempt, backoff.WithBackOff(backoff.NewConstantBackOff(time.Second)),
		backoff.WithMaxTries(mostFailedStarts), backoff.WithNotify(failed))
}

// saysLacksDellPower recognizes an Ironic that has dropped the deprecated power interface idrac-redfish.
// We can't simply leave it out, as Dell's hardware type takes no other in older releases.
func saysLacksDellPower(err error) bool {
	return strings.Contains(err.Error(), "'ironic.hardware.interfaces.power' entrypoint: idrac-redfish")
}

func (s *Service) reportStart(cause finding.Cause, problem error) {
	wait := Wait{For: "Ironic to start", Cause: cause}
	if problem != nil {
		wait.Problem = problem.Error()
	}
	wait.tell(s.settings.Report)
}

// start returns an Ironic that answers.
func (s *Service) start(ctx context.Context) (*instance, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, errStartTimeout)
	output := newOutputReader(s.output)
	var reporting sync.WaitGroup
	reporting.Go(func() { s.reportSlowStart(ctx, output) })
	defer reporting.Wait()
	defer cancel()

	if err := s.writeFolder(); err != nil {
		return nil, err
	}
	if err := s.ensureDatabase(ctx, output); err != nil {
		return nil, err
	}
	child, err := process.Start(s.spec(output, "ironic"))
	if err != nil {
		return nil, err
	}
	running := &instance{child: child, output: output}
	if err := s.awaitReady(ctx, running); err != nil {
		// It has done no work that an orderly stop could save.
		child.Kill()
		return nil, output.explain(err)
	}
	s.log.Info("Ironic is ready")
	return running, nil
}

func (s *Service) ensureDatabase(ctx context.Context, output *outputReader) error {
	if s.hasDatabase() {
		return nil
	}
	if err := errors.Join(process.EndLeftover(pidFile(s.settings.Dir)), s.emptyDatabase()); err != nil {
		return err
	}
	if err := process.Run(ctx, s.spec(output, "ironic-dbsync", "create_schema")); err != nil {
		return output.explain(cmp.Or(context.Cause(ctx), err))
	}
	return os.WriteFile(s.path(schemaMark), []byte(s.settings.InstallID), 0o600)
}

func (s *Service) awaitReady(ctx context.Context, running *instance) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A request may hang on a port that is open before any worker serves it, so it is made on the side.
	ready := make(chan struct{})
	go func() {
		client := NewClient(s.endpoint, "")
		ask := func() (struct{}, error) { return struct{}{}, client.Ready(ctx) }
		pause := backoff.NewConstantBackOff(100 * time.Millisecond)
		if _, err := backoff.Retry(ctx, ask, backoff.WithBackOff(pause)); err == nil {
			close(ready)
		}
	}()
	select {
	case <-ready:
		return nil
	case <-running.child.Done():
		return running.child.Err()
	case <-running.output.crashLoop:
		return errCrashLoop
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *Service) reportSlowStart(ctx context.Context, output *outputReader) {
	select {
	case <-ctx.Done():
	case <-time.After(slowStart):
		problem := output.explain(fmt.Errorf("Ironic has not answered in %s", slowStart))
		s.log.Warn("still waiting for Ironic", zap.Error(problem))
		s.reportStart(StartSlow, problem)
	}
}

// instance is one start of Ironic.
type instance struct {
	child  *process.Child
	output *outputReader
}

// watch returns once Ironic has ended, and says why it did.
func (i *instance) watch(ctx context.Context) error {
	select {
	case <-i.child.Done():
		return i.child.Err()
	case <-i.output.crashLoop:
		i.child.Kill()
		return errCrashLoop
	case <-ctx.Done():
		if errors.Is(context.Cause(ctx), ErrNoLongerNeeded) {
			i.child.Kill()
		}
		i.child.Stop()
		return ctx.Err()
	}
}

func (s *Service) spec(output io.Writer, program string, arguments ...string) process.Spec {
	command := append([]string{program, "--config-file", s.path(configFile)}, arguments...)
	spec := s.launcher.spec([]string{s.settings.Dir, s.settings.AgentLogs}, command...)
	spec.Output, spec.PIDFile = output, pidFile(s.settings.Dir)
	return spec
}

// pidFile is beside the folder, so that it outlasts the folder's loss.
func pidFile(dir string) string { return filepath.Clean(dir) + ".pid" }

// Discard ends any Ironic left in dir by an earlier run, and deletes its database.
func Discard(dir string) error {
	if err := process.EndLeftover(pidFile(dir)); err != nil {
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
