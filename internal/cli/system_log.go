package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/coreos/go-systemd/v22/journal"
	"go.uber.org/zap/zapcore"
)

// isSystemLog reports whether out leads to the system log, which keeps the time and the level itself.
func isSystemLog(out io.Writer) bool {
	connected, _ := journal.StderrIsJournalStream()
	return connected && out == os.Stderr
}

func encodePriority(level zapcore.Level, out zapcore.PrimitiveArrayEncoder) {
	priority := journal.PriErr
	switch level {
	case zapcore.DebugLevel:
		priority = journal.PriDebug
	case zapcore.InfoLevel:
		priority = journal.PriInfo
	case zapcore.WarnLevel:
		priority = journal.PriWarning
	}
	out.AppendString(fmt.Sprintf("<%d>", priority))
}

// systemLogWriter gives each line of an entry the priority of the first, as the system log reads them apart.
type systemLogWriter struct{ out io.Writer }

func (w systemLogWriter) Write(entry []byte) (int, error) {
	priority, text, _ := strings.Cut(string(entry), " ")
	var lines strings.Builder
	for line := range strings.Lines(text) {
		lines.WriteString(priority + line)
	}
	_, err := io.WriteString(w.out, lines.String())
	return len(entry), err
}

// printFailure prints the error that ends the program.
func printFailure(text string) {
	if isSystemLog(os.Stderr) {
		fmt.Fprintf(systemLogWriter{os.Stderr}, "<%d> %s\n", journal.PriErr, text)
	} else {
		fmt.Fprintln(os.Stderr, "metalstrap:", text)
	}
}
