package daemon

import (
	"slices"
	"sync"
	"time"

	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/status"
)

// progress is the daemon's own part of the status.
type progress struct {
	mu      sync.Mutex
	current status.Status
}

func (p *progress) enter(phase status.Phase) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current.Phase != phase {
		p.current.Phase, p.current.Since, p.current.WaitingFor = phase, time.Now().UTC(), ""
	}
}

// wait names what the daemon waits for, and reports whether that is news.
func (p *progress) wait(what string) bool { return p.set(&p.current.WaitingFor, what) }

// diagnose says why that takes long, and reports whether that is news.
func (p *progress) diagnose(why string) bool { return p.set(&p.current.Diagnosis, why) }

// fail shows an error, or with nil none, and reports whether that is news.
func (p *progress) fail(err error) bool {
	if err == nil {
		return p.set(&p.current.Error, "")
	}
	return p.set(&p.current.Error, err.Error())
}

func (p *progress) set(field *string, text string) (changed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	changed, *field = *field != text, text
	return changed
}

func (p *progress) download(image imagecache.Progress) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.current.Images, func(known imagecache.Progress) bool { return known.Name == image.Name }); i >= 0 {
		p.current.Images[i] = image
	} else {
		p.current.Images = append(p.current.Images, image)
	}
}

func (p *progress) snapshot() status.Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	current := p.current
	current.Images = append([]imagecache.Progress{}, current.Images...)
	return current
}
