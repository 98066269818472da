package cli

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/metalstrap/metalstrap/internal/status"
)

// A line that wrapped would make the next redraw start too low.
const (
	wrapOff = "\x1b[?7l"
	wrapOn  = "\x1b[?7h"
)

// statusScreen redraws the table in place, in a terminal.
type statusScreen struct {
	terminal *os.File
	color    bool
	// table is the latest, which stays up while the daemon is away.
	table string
	// drawn counts the lines that the next drawing replaces.
	drawn int
}

func (v *statusScreen) update(current status.Status) error {
	v.table = v.render(current)
	return v.draw(v.table)
}

func (v *statusScreen) away(reason error) { _ = v.draw(awayMessage(reason) + "\n" + v.table) }

func (v *statusScreen) finish(current status.Status) error { return v.replace(v.render(current)) }

func (v *statusScreen) render(current status.Status) string {
	columns, _ := v.size()
	return status.Table{Columns: min(columns, status.TableColumns), Color: v.color}.Render(current)
}

// draw shows only what fits, as lines that have scrolled off can't be replaced.
func (v *statusScreen) draw(text string) error {
	_, rows := v.size()
	return v.replace(wrapOff + status.Shorten(text, max(2, rows-1)) + wrapOn)
}

func (v *statusScreen) replace(text string) error {
	if v.drawn > 0 {
		text = fmt.Sprintf("\r\x1b[%dA\x1b[J", v.drawn) + text
	}
	v.drawn = strings.Count(text, "\n")
	_, err := v.terminal.WriteString(text)
	return err
}

// size allows for a serial console, which reports none.
func (v *statusScreen) size() (columns, rows int) {
	if columns, rows, _ = term.GetSize(int(v.terminal.Fd())); columns == 0 || rows == 0 {
		return 80, 24
	}
	return columns, rows
}
