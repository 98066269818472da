package ironic

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const (
	workerExit = "2026-01-02 03:04:05.187 41 INFO cotyledon._service_manager [-] Child 45 exited with status 1\n"
	errorLine  = "2026-01-02 03:04:05.187 45 ERROR oslo_service.service "
)

func TestTheLastExceptionIsFoundInEachShapeOfOutput(t *testing.T) {
	for name, test := range map[string]struct{ output, want string }{
		"printed by a worker, while its parent logs": {
			"Traceback (most recent call last):\n  File \"a.py\", line 1\n" + workerExit + "    start()\nKeyError: 'x'\n" +
				"2026-01-02 03:04:06.000 46 INFO ironic.common [-] Loaded\n",
			"its last exception was KeyError: 'x'",
		},
		"logged, and chained": {
			errorLine + "Traceback (most recent call last):\n" + errorLine + "  File \"a.py\"\n" + errorLine + "KeyError: 1\n" +
				errorLine + "\n" + errorLine + "During handling of the above exception, another exception occurred:\n" +
				errorLine + "Traceback (most recent call last):\n" + errorLine + "  File \"b.py\"\n" +
				errorLine + "OSError: no space\n" + errorLine + "\n",
			"its last exception was OSError: no space",
		},
		"podman's": {"Error: runc: no such file\n\n", "its last line was: Error: runc: no such file"},
	} {
		var log strings.Builder
		reader := newOutputReader(&log)
		// A pipe may cut the output anywhere.
		for _, character := range []byte(test.output) {
			_, _ = reader.Write([]byte{character})
		}
		if got := reader.explain(errors.New("ended")).Error(); got != "ended; "+test.want {
			t.Errorf("%s: got %q", name, got)
		}
		if strings.TrimSpace(log.String()) != strings.TrimSpace(test.output) {
			t.Errorf("%s: the log has %q", name, &log)
		}
	}
}

func TestOnlyWorkersThatKeepFailingMakeACrashLoop(t *testing.T) {
	for name, test := range map[string]struct {
		line string
		gap  time.Duration
		want bool
	}{
		"at once":                {workerExit, time.Second, true},
		"on a very busy machine": {workerExit, time.Minute, true},
		"now and then":           {workerExit, time.Hour, false},
		"in good order":          {strings.Replace(workerExit, "status 1", "status 0", 1), time.Second, false},
		"killed":                 {strings.Replace(workerExit, "exited with status 1", "killed by signal 9", 1), 0, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			reader := newOutputReader(io.Discard)
			for range 10 {
				_, _ = io.WriteString(reader, test.line)
				time.Sleep(test.gap)
			}
			looping := false
			select {
			case <-reader.crashLoop:
				looping = true
			default:
			}
			if looping != test.want {
				t.Errorf("%s: a crash loop: %t", name, looping)
			}
		})
	}
}
