package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/metalstrap/metalstrap/internal/status"
)

// sayer tells the user of progress or a warning, on stderr.
func sayer(cmd *cobra.Command) func(string) {
	return func(text string) { fmt.Fprintln(cmd.ErrOrStderr(), status.Printable(text)) }
}

func writeIndentedJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// jsonOutput is the standard output of a command with --json.
type jsonOutput struct {
	io.Writer
	used bool
}

func (o *jsonOutput) Write(text []byte) (int, error) {
	o.used = true
	return o.Writer.Write(text)
}

func wantsJSON(cmd *cobra.Command) bool {
	wanted, _ := cmd.Flags().GetBool("json")
	return wanted
}

func trackJSONOutput(cmd *cobra.Command) {
	if wantsJSON(cmd) {
		cmd.SetOut(&jsonOutput{Writer: cmd.OutOrStdout()})
	}
}

// printFailureAsJSON gives a script JSON to read when a command with --json has failed before it printed any.
func printFailureAsJSON(cmd *cobra.Command, err error) {
	out, tracked := cmd.OutOrStdout().(*jsonOutput)
	switch {
	case !wantsJSON(cmd), tracked && out.used:
	case cmd.Annotations[printsEvents] != "":
		_ = writeEvent(cmd.OutOrStdout(), "error", errorEvent(err))
	default:
		_ = writeIndentedJSON(cmd.OutOrStdout(), map[string]string{"error": status.Printable(err.Error())})
	}
}

// terminalOf returns nil unless out is a terminal.
func terminalOf(out io.Writer) *os.File {
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}
