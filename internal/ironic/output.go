package ironic

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/metalstrap/metalstrap/internal/process"
)

const (
	// A crash loop is this many failed workers, each within crashLoopGap of the one before.
	crashLoopExits = 3
	crashLoopGap   = 2 * time.Minute
)

var (
	// logPrefix is oslo.log's time, process, level and logger. It leads each line of a logged traceback too.
	logPrefix = regexp.MustCompile(`^\d{4}-\d\d-\d\d [\d:.]+ \d+ ([A-Z]+) \S+ `)
	// workerFailed is logged by the parent of an Ironic that forks, which then starts another worker.
	workerFailed = regexp.MustCompile(`\bChild \d+ exited with status [1-9]`)
)

// outputReader follows what one start of Ironic prints, to learn whether and why it fails.
type outputReader struct {
	process.Lines
	// crashLoop is closed once Ironic's worker keeps failing. Its parent would restart it without end.
	crashLoop chan struct{}

	mu          sync.Mutex
	inTraceback bool
	exception   string
	exits       int
	lastExit    time.Time
}

// newOutputReader returns a reader that also copies each line to log.
func newOutputReader(log io.Writer) *outputReader {
	r := &outputReader{crashLoop: make(chan struct{})}
	r.Each = func(line string) {
		fmt.Fprintln(log, line)
		r.read(line)
	}
	return r
}

func (r *outputReader) read(line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if workerFailed.MatchString(line) {
		r.countExit()
	}
	if prefix := logPrefix.FindStringSubmatch(line); prefix != nil {
		if level := prefix[1]; level != "ERROR" && level != "CRITICAL" {
			return
		}
		line = strings.TrimPrefix(line, prefix[0])
	}
	switch {
	case strings.HasPrefix(line, "Traceback (most recent call last)"):
		r.inTraceback = true
	case r.inTraceback && line != "" && !strings.HasPrefix(line, " "):
		// Python indents the frames, and not the exception that follows them.
		r.inTraceback = false
		r.exception = line
	}
}

func (r *outputReader) countExit() {
	if r.exits == crashLoopExits {
		return
	}
	if time.Since(r.lastExit) > crashLoopGap {
		r.exits = 0
	}
	r.lastExit = time.Now()
	r.exits++
	if r.exits == crashLoopExits {
		close(r.crashLoop)
	}
}

// explain adds Ironic's last exception to err or, as podman and oslo.config raise none, the last line.
func (r *outputReader) explain(err error) error {
	last := r.Last()
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.exception != "":
		return fmt.Errorf("%w; its last exception was %.500s", err, r.exception)
	case last != "":
		return fmt.Errorf("%w; its last line was: %.500s", err, last)
	default:
		return err
	}
}
