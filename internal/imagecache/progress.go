package imagecache

import (
	"fmt"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"go.uber.org/zap"
)

const (
	logInterval = 10 * time.Second
	// rateWindow is about how far back a rate looks.
	rateWindow = 10 * time.Second
)

// LogProgress returns a receiver of reports that logs when an image is first seen,
// now and then while it comes, and when it is complete.
func LogProgress(log *zap.Logger) func(Progress) {
	type state struct {
		Meter
		logged   time.Time
		complete bool
	}
	var mutex sync.Mutex
	states := map[string]*state{}
	return func(p Progress) {
		mutex.Lock()
		defer mutex.Unlock()
		if states[p.Name] == nil {
			states[p.Name] = &state{}
		}
		s, now := states[p.Name], time.Now()
		text := s.Describe(p, now)
		if p.complete() != s.complete || !s.complete && now.Sub(s.logged) >= logInterval {
			s.logged, s.complete = now, p.complete()
			log.Info(p.Name+": "+text, zap.String("from", p.URL))
		}
	}
}

func (p Progress) complete() bool { return p.TotalBytes > 0 && p.Bytes >= p.TotalBytes }

// Meter works out the rate of one image from its reports.
type Meter struct{ older, newer reading }

type reading struct {
	bytes int64
	at    time.Time
}

// Describe takes the next report, and puts it in words: "300 MiB of 1.2 GiB, 25 MiB/s, 36s left".
func (m *Meter) Describe(p Progress, now time.Time) string {
	// Counting from the first bytes seen leaves out those of an earlier run.
	current := reading{p.Bytes, now}
	if m.older.bytes == 0 || p.Bytes < m.newer.bytes {
		m.older, m.newer = current, current
	} else if now.Sub(m.newer.at) >= rateWindow {
		m.older, m.newer = m.newer, current
	}
	text := humanize.IBytes(uint64(p.Bytes))
	switch {
	case p.complete():
		return "all " + text
	case p.TotalBytes > 0:
		text += " of " + humanize.IBytes(uint64(p.TotalBytes))
	case p.Bytes == 0:
		return "connecting"
	}
	if p.Bytes == m.older.bytes || !now.After(m.older.at) {
		return text
	}
	rate := float64(p.Bytes-m.older.bytes) / now.Sub(m.older.at).Seconds()
	text += fmt.Sprintf(", %s/s", humanize.IBytes(uint64(rate)))
	if p.TotalBytes > 0 {
		text += fmt.Sprintf(", %s left", time.Duration(float64(p.TotalBytes-p.Bytes)/rate)*time.Second)
	}
	return text
}
