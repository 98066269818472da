package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/status"
)

// statusView is one way to show a status that changes.
type statusView interface {
	update(status.Status) error
	// away says why there is no status for now.
	away(error)
	// finish shows a status in full, for good.
	finish(status.Status) error
}

func (c *statusCommand) newView(cmd *cobra.Command) statusView {
	out := cmd.OutOrStdout()
	stream := &statusStream{out: out, messages: cmd.ErrOrStderr()}
	if c.asJSON {
		return &statusJSON{statusStream: stream, everyChange: c.watch}
	}
	if terminal := terminalOf(out); terminal != nil && os.Getenv("TERM") != "dumb" {
		return &statusScreen{terminal: terminal, color: os.Getenv("NO_COLOR") == ""}
	}
	return stream
}

// statusStream prints each change once, for a pipe.
type statusStream struct {
	out, messages io.Writer
	changes       status.Changes
	wasAway       bool
	begun         bool
}

func (v *statusStream) update(current status.Status) error {
	v.wasAway, v.begun = false, true
	_, err := io.WriteString(v.out, v.changes.News(current))
	return err
}

func (v *statusStream) away(reason error) {
	if !v.wasAway {
		fmt.Fprintln(v.messages, awayMessage(reason))
	}
	v.wasAway = true
}

func (v *statusStream) finish(current status.Status) error {
	text := status.Table{Columns: status.TableColumns}.Render(current)
	if v.begun {
		text = v.changes.News(current) + "\n" + text
	}
	_, err := io.WriteString(v.out, text)
	return err
}

func awayMessage(reason error) string { return "Waiting: " + status.Printable(reason.Error()) }

// statusJSON prints the last status, or a line for every change.
type statusJSON struct {
	*statusStream
	everyChange bool
}

func (v *statusJSON) update(current status.Status) error {
	v.wasAway = false
	if !v.everyChange || v.changes.News(current) == "" {
		return nil
	}
	return v.print(json.Marshal(current))
}

func (v *statusJSON) finish(current status.Status) error {
	if v.everyChange {
		return v.print(json.Marshal(current))
	}
	return v.print(json.MarshalIndent(current, "", "  "))
}

func (v *statusJSON) print(text []byte, err error) error {
	if err == nil {
		_, err = fmt.Fprintln(v.out, status.Printable(string(text)))
	}
	return err
}
