package bootmedia

import (
	"time"

	"github.com/metalstrap/metalstrap/internal/host"
)

const reportInterval = time.Second

// meter turns one response into a few events: one a second, one for a boot, and one at the end.
type meter struct {
	observe  func(host.Reached)
	bootMark int64
	pending  host.Reached
	reported bool
	since    time.Time
}

func newMeter(observe func(host.Reached), content download) *meter {
	return &meter{
		observe:  observe,
		bootMark: content.bootMark,
		pending:  host.Reached{Milestone: content.milestone},
		since:    time.Now(),
	}
}

func (m *meter) count(offset, size int64) {
	m.pending.Bytes += size
	m.pending.Boot = offset <= m.bootMark && m.bootMark < offset+size
	if m.pending.Boot || time.Since(m.since) >= reportInterval {
		m.report()
	}
}

// finish reports even a response with no body, such as that to a BMC's HEAD.
func (m *meter) finish() {
	if m.pending.Bytes > 0 || !m.reported {
		m.report()
	}
}

func (m *meter) report() {
	m.observe(m.pending)
	m.pending.Bytes, m.pending.Boot = 0, false
	m.reported, m.since = true, time.Now()
}
