package cli

import (
	"context"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"
	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/status"
)

// supervised is what systemd is told about.
type supervised interface {
	Healthy() error
	Status() status.Status
}

// notifySystemd reports readiness, then the status and signs of life until ctx ends.
// Outside a service it does nothing.
func notifySystemd(ctx context.Context, daemon supervised, log *zap.Logger) {
	if os.Getenv("NOTIFY_SOCKET") == "" {
		return
	}
	interval := time.Second
	if watchdog, _ := systemd.SdWatchdogEnabled(false); watchdog > 0 {
		interval = min(interval, watchdog/3)
	}
	// If systemd can't be reached, it ends the service itself, and says why.
	send := func(lines ...string) { _, _ = systemd.SdNotify(false, strings.Join(lines, "\n")) }
	send(systemd.SdNotifyReady)
	defer send(systemd.SdNotifyStopping)
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	wasHealthy := true
	for {
		err := daemon.Healthy()
		if err == nil {
			send(systemd.SdNotifyWatchdog, "STATUS="+statusLine(daemon.Status()))
		} else if wasHealthy {
			log.Error("no longer feeding the watchdog", zap.Error(err))
			send("STATUS=" + shortLine(err.Error()))
		}
		wasHealthy = err == nil
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// crashBySignal keeps a panic, or the watchdog's SIGABRT, from exiting with 2, which the unit takes for bad input.
func crashBySignal() {
	if os.Getenv("NOTIFY_SOCKET") != "" {
		debug.SetTraceback("crash")
	}
}

// statusLine puts first what needs a person.
func statusLine(current status.Status) string {
	var blocked, waiting []string
	for _, h := range current.Hosts {
		switch h.Phase {
		case host.PhaseDeployed, host.PhaseHandedOff:
		case host.PhaseBlocked:
			blocked = append(blocked, h.Name+" is blocked: "+h.Error)
		default:
			waiting = append(waiting, h.Name+" waits for "+h.WaitingFor)
		}
	}
	if current.Error != "" {
		blocked = append(blocked, current.Error)
	}
	if current.WaitingFor != "" {
		waiting = []string{"waiting for " + current.WaitingFor}
	}
	return shortLine(strings.Join(slices.Concat([]string{current.Summary()}, blocked, waiting), "; "))
}

// shortLine lets no text start a line of its own, which systemd would obey, or outgrow a message, which it would drop.
func shortLine(text string) string {
	const longest = 300
	line := []rune(strings.Join(strings.Fields(status.Printable(text)), " "))
	if len(line) > longest {
		return string(line[:longest]) + "..."
	}
	return string(line)
}
