package daemon

import (
	"slices"
	"sync"
	"time"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/status"
)

// task is a part of the daemon that may wait for something. Status shows the wait of the first that has a problem,
// else of the first that waits.
type task int

const (
	forISO task = iota
	forAgent
	forIronic
	forSpares
	forCluster
	tasks
)

// wait is what a task waits for. The zero value means that it doesn't.
type wait struct {
	// For completes "waiting for ...".
	For string
	// Problem and Cause say why that takes long. They are empty while all is well.
	Problem string
	Cause   finding.Cause
}

// progress is the daemon's own part of the status.
type progress struct {
	mu      sync.Mutex
	current status.Status
	waits   [tasks]wait
	since   [tasks]time.Time
}

func (p *progress) enter(phase status.Phase) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current.Phase != phase {
		p.current.Phase, p.current.Since = phase, time.Now().UTC()
	}
}

func (p *progress) phase() status.Phase {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.current.Phase
}

// wait sets what a task waits for, and reports whether that is news.
func (p *progress) wait(of task, next wait) (isNews bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := p.waits[of]
	p.waits[of] = next
	if next.For != last.For {
		p.since[of] = time.Now().UTC()
	}
	return next != last
}

// fail shows why the hand-off has stopped, or with nil that it hasn't. It reports whether that is news.
func (p *progress) fail(err error) (isNews bool) {
	text := ""
	if err != nil {
		text = err.Error()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	isNews = text != p.current.Error
	p.current.Error = text
	return isNews
}

// warn sets the warnings about the hand-off's records, and returns those that are news.
func (p *progress) warn(warnings []finding.Finding) (news []finding.Finding) {
	p.mu.Lock()
	defer p.mu.Unlock()
	known := p.current.Warnings
	p.current.Warnings = warnings
	return slices.DeleteFunc(slices.Clone(warnings), func(f finding.Finding) bool { return slices.Contains(known, f) })
}

// end makes every status from now on the last one. Its error is empty unless the daemon itself has failed.
func (p *progress) end(failure string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.current.Ended, p.current.Error = true, failure
}

func (p *progress) download(image imagecache.Progress) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.current.Images, func(known imagecache.Progress) bool { return known.Name == image.Name })
	if i < 0 {
		p.current.Images = append(p.current.Images, image)
	} else {
		p.current.Images[i] = image
	}
}

func (p *progress) snapshot() status.Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	current := p.current
	current.Images = append([]imagecache.Progress{}, current.Images...)
	current.Warnings = slices.Clone(current.Warnings)
	shown := slices.IndexFunc(p.waits[:], func(w wait) bool { return w.Problem != "" })
	if shown < 0 {
		shown = slices.IndexFunc(p.waits[:], func(w wait) bool { return w.For != "" })
	}
	if shown >= 0 {
		current.WaitingFor, current.WaitingSince = p.waits[shown].For, p.since[shown]
		current.Diagnosis, current.Cause = p.waits[shown].Problem, p.waits[shown].Cause
	}
	if current.Error != "" && current.Phase == status.HandingOff {
		current.Cause = CauseHandoffStopped
	}
	return current
}
