package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/status"
)

// onTerminal returns what a view writes to a real terminal of ten rows.
func onTerminal(t *testing.T, use func(statusView)) string {
	reader, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	number, _ := unix.IoctlGetInt(int(reader.Fd()), unix.TIOCGPTN)
	_ = unix.IoctlSetPointerInt(int(reader.Fd()), unix.TIOCSPTLCK, 0)
	_ = unix.IoctlSetWinsize(int(reader.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 10, Col: 80})
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	cmd := &cobra.Command{}
	cmd.SetOut(terminal)
	go func() {
		defer terminal.Close()
		use(new(statusCommand).newView(cmd))
	}()
	shown, _ := io.ReadAll(reader)
	return string(shown)
}

func TestWatchRedrawsWhatFitsTheTerminal(t *testing.T) {
	var current status.Status
	for i := range 20 {
		current.Hosts = append(current.Hosts, status.Host{Name: fmt.Sprint("m", i), Phase: host.PhaseDeployed})
	}
	t.Setenv("TERM", "xterm")
	for noColor, wantColor := range map[string]bool{"": true, "1": false} {
		t.Setenv("NO_COLOR", noColor)
		shown := onTerminal(t, func(view statusView) { _, _ = view.Update(current), view.finish(current) })
		live, final, redrawn := strings.Cut(shown, "\x1b[9A\x1b[J")
		if !redrawn || strings.Count(live, "\n") != 9 || !strings.Contains(live, "--wait") ||
			!strings.Contains(final, "m19") {
			t.Errorf("the terminal got %q", shown)
		}
		if strings.Contains(shown, "\x1b[32m") != wantColor || strings.Contains(shown, "\x1b[0m") != wantColor {
			t.Errorf("with NO_COLOR=%s the terminal got %q", noColor, shown)
		}
	}
}

func TestLogEntriesCannotBeForgedOrSteerATerminal(t *testing.T) {
	var out strings.Builder
	file := filepath.Join(t.TempDir(), "log")
	newServeLogger(&out, file, zap.InfoLevel).Named("m\x1b0").
		Info("said \x1b[2J\n2027-01-01 INFO done", zap.String("model", "\u009b1m"))
	const want = ` INFO m\u001b0: said \u001b[2J` + "\n" + `    2027-01-01 INFO done {"model": "\u009b1m"}` + "\n"
	if kept, _ := os.ReadFile(file); !strings.HasSuffix(out.String(), want) || string(kept) != out.String() {
		t.Errorf("the log has %q, and its file %q", out.String(), kept)
	}
}
