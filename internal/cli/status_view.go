package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/status"
	"github.com/metalstrap/metalstrap/internal/usecase"
)

// statusView is one way to show a status that changes.
type statusView interface {
	usecase.Observer
	// finish shows a status in full, for good.
	finish(status.Status) error
}

func (c *statusCommand) newView(cmd *cobra.Command) statusView {
	out := cmd.OutOrStdout()
	stream := &statusStream{out: out, messages: cmd.ErrOrStderr(), all: c.all}
	if c.asJSON {
		return &statusJSON{statusStream: stream, everyChange: c.watch}
	}
	if terminal := terminalOf(out); terminal != nil && os.Getenv("TERM") != "dumb" {
		return &statusScreen{terminal: terminal, color: os.Getenv("NO_COLOR") == "", all: c.all}
	}
	return stream
}

// statusStream prints each change once, for a pipe.
type statusStream struct {
	out, messages io.Writer
	changes       status.Changes
	all, begun    bool
	// saidWaiting and advised say what was printed since the daemon last answered.
	saidWaiting, advised bool
}

func (v *statusStream) Update(current status.Status) error {
	v.saidWaiting, v.advised, v.begun = false, false, true
	_, err := io.WriteString(v.out, v.changes.News(current))
	return err
}

func (v *statusStream) Unreachable(reason error, advice string) {
	if !v.saidWaiting {
		fmt.Fprintln(v.messages, waitingMessage(reason))
	}
	if advice != "" && !v.advised {
		fmt.Fprintln(v.messages, status.Printable(advice))
	}
	v.saidWaiting, v.advised = true, advice != ""
}

func (v *statusStream) finish(current status.Status) error {
	text := status.Table{Columns: status.TableColumns, All: v.all}.Render(current)
	if v.begun {
		text = v.changes.News(current) + "\n" + text
	}
	_, err := io.WriteString(v.out, text)
	return err
}

func waitingMessage(reason error) string { return "Waiting: " + status.Printable(reason.Error()) }

// statusJSON prints the last status, or a line for every change.
type statusJSON struct {
	*statusStream
	everyChange bool
}

func (v *statusJSON) Update(current status.Status) error {
	v.saidWaiting, v.advised = false, false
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
