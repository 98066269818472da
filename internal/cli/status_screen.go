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
	terminal   *os.File
	color, all bool
	// table is the latest, which stays up while the daemon is unreachable.
	table string
	// drawn counts the lines that the next drawing replaces.
	drawn int
}

func (v *statusScreen) Update(current status.Status) error {
	v.table = v.render(current)
	return v.draw(v.table)
}

// Unreachable puts each sentence of the advice on a line of its own, as long lines are cut off.
func (v *statusScreen) Unreachable(reason error, advice string) {
	text := waitingMessage(reason) + "\n"
	if advice != "" {
		text += strings.NewReplacer(". ", ".\n", ": ", ":\n").Replace(status.Printable(advice)) + "\n"
	}
	_ = v.draw(text + v.table)
}

func (v *statusScreen) finish(current status.Status) error { return v.replace(v.render(current)) }

func (v *statusScreen) render(current status.Status) string {
	columns, _ := v.size()
	return status.Table{Columns: min(columns, status.TableColumns), Color: v.color, All: v.all}.Render(current)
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
	columns, rows, _ = term.GetSize(int(v.terminal.Fd()))
	if columns == 0 || rows == 0 {
		return 80, 24
	}
	return columns, rows
}
