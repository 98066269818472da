package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/metalstrap/metalstrap/internal/discover"
)

var errNoTerminal = errors.New("there is no terminal to ask at")

// discoverPrompts asks the user for what the list and the flags don't say.
type discoverPrompts struct {
	cmd               *cobra.Command
	listIsInput       bool
	trustCertificates bool
}

func (p discoverPrompts) username(line int) (string, error) {
	answer, err := p.ask("BMC user, for the rows that have none: ", false)
	return p.required(strings.TrimSpace(answer), err, fmt.Sprintf("line %d has no user; give --username", line))
}

func (p discoverPrompts) password(line int) (string, error) {
	answer, err := p.ask("BMC password, for the rows that have none: ", true)
	return p.required(answer, err, fmt.Sprintf("line %d has no password; give --password-file", line))
}

func (p discoverPrompts) required(answer string, err error, advice string) (string, error) {
	if err != nil && !errors.Is(err, errNoTerminal) {
		return "", err
	}
	if answer == "" {
		return "", badInput(errors.New(advice + ", or add that column to the list"))
	}
	return answer, nil
}

// consent shows the fingerprints with --trust-certificates too, so that a log records what was trusted.
func (p discoverPrompts) consent(unknown []discover.Reading) (bool, error) {
	table := tabwriter.NewWriter(p.cmd.ErrOrStderr(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "No CA that is known here vouches for these BMCs' certificates:")
	fmt.Fprintln(table, "BMC\tSUBJECT\tSHA-256")
	for _, r := range unknown {
		subject := tableCell(fmt.Sprintf("%.40s", r.Certificate.Subject.CommonName))
		fmt.Fprintf(table, "%s\t%s\t%s\n", r.Address.Endpoint, subject, discover.Fingerprint(r.Certificate))
	}
	fmt.Fprintln(table)
	if err := table.Flush(); err != nil || p.trustCertificates {
		return err == nil, err
	}
	answer, err := p.ask("Trust them, and send these BMCs their passwords? [y/N] ", false)
	if errors.Is(err, errNoTerminal) {
		return false, nil
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes", err
}

// ask reads one line from the terminal. The end of the input is an empty answer.
func (p discoverPrompts) ask(question string, hidden bool) (string, error) {
	terminal := os.Stdin
	if p.listIsInput {
		var err error
		if terminal, err = os.Open("/dev/tty"); err != nil {
			return "", errNoTerminal
		}
		defer terminal.Close()
	}
	descriptor := int(terminal.Fd())
	state, err := term.GetState(descriptor)
	if err != nil {
		return "", errNoTerminal
	}
	fmt.Fprint(p.cmd.ErrOrStderr(), question)
	defer fmt.Fprintln(p.cmd.ErrOrStderr())

	// Ctrl-C ends the context but not the read, and must not leave the terminal without its echo.
	answers := make(chan string, 1)
	go func() { answers <- readAnswer(terminal, descriptor, hidden) }()
	select {
	case answer := <-answers:
		return answer, nil
	case <-p.cmd.Context().Done():
		return "", errors.Join(errors.New("interrupted"), term.Restore(descriptor, state))
	}
}

func readAnswer(terminal io.Reader, descriptor int, hidden bool) string {
	if hidden {
		password, _ := term.ReadPassword(descriptor)
		return string(password)
	}
	line, _ := bufio.NewReader(terminal).ReadString('\n')
	return line
}
