package dhcp

import (
	"bytes"
	"sync"
)

// lineWriter hands on a child's output line by line.
type lineWriter struct {
	each func(line string)

	mu      sync.Mutex
	partial []byte
	last    string
}

func (w *lineWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.partial = append(w.partial, data...)
	for {
		line, rest, whole := bytes.Cut(w.partial, []byte("\n"))
		if !whole {
			return len(data), nil
		}
		if w.partial = rest; len(line) > 0 {
			w.last = string(line)
			if w.each != nil {
				w.each(w.last)
			}
		}
	}
}

func (w *lineWriter) lastLine() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.last
}
