package process

import (
	"bytes"
	"sync"
)

// Lines is an Output that passes on what a child prints, line by line.
type Lines struct {
	// Each, if set, is called with each line that is not empty.
	Each func(line string)

	mu      sync.Mutex
	partial []byte
	last    string
}

func (w *Lines) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.partial = append(w.partial, data...)
	for {
		line, rest, whole := bytes.Cut(w.partial, []byte("\n"))
		if !whole {
			return len(data), nil
		}
		w.partial = rest
		if len(line) > 0 {
			w.last = string(line)
			if w.Each != nil {
				w.Each(w.last)
			}
		}
	}
}

// Last returns the last whole line, which is where most programs say why they failed.
func (w *Lines) Last() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.last
}
