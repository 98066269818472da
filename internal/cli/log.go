package cli

import (
	"io"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/metalstrap/metalstrap/internal/logfile"
	"github.com/metalstrap/metalstrap/internal/status"
)

// newServeLogger writes lines for people to read: to out, and to the file that gather collects.
func newServeLogger(out io.Writer, file string, level zapcore.Level) *zap.Logger {
	format := zapcore.EncoderConfig{
		TimeKey: "time", LevelKey: "level", NameKey: "name", MessageKey: "message", ConsoleSeparator: " ",
		EncodeTime:     zapcore.TimeEncoderOfLayout("2006-01-02 15:04:05.000"),
		EncodeLevel:    zapcore.CapitalLevelEncoder,
		EncodeDuration: zapcore.StringDurationEncoder,
		EncodeName:     func(name string, out zapcore.PrimitiveArrayEncoder) { out.AppendString(name + ":") },
	}
	toFile := zapcore.NewCore(zapcore.NewConsoleEncoder(format), printableLog(logfile.New(file)), level)
	if isSystemLog(out) {
		format.TimeKey, format.EncodeLevel, out = "", encodePriority, systemLogWriter{out}
	}
	return zap.New(zapcore.NewTee(toFile, zapcore.NewCore(zapcore.NewConsoleEncoder(format), printableLog(out), level)))
}

// printableLog keeps a BMC's or a config's control characters out of a log.
func printableLog(out io.Writer) zapcore.WriteSyncer {
	return zapcore.Lock(zapcore.AddSync(entryWriter{out}))
}

// entryWriter gets one whole entry in each write.
type entryWriter struct{ out io.Writer }

func (w entryWriter) Write(entry []byte) (int, error) {
	_, err := io.WriteString(w.out, status.Indented(string(entry))+"\n")
	return len(entry), err
}
