package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const referenceFile = "../../docs/reference/commands.md"

var rewriteReference = flag.Bool("rewrite-reference", false, "write "+referenceFile+" anew")

const referenceIntroduction = "# Commands and flags\n\n" +
	"This page is the program's `--help`. To change it, edit the texts in `internal/cli` and run `make reference`.\n\n" +
	"A flag that isn't given is taken from its environment variable, where it has one. " +
	"Flags that act once have none,\nand a command refuses to run while `METALSTRAP_YES`, `METALSTRAP_REINSTALL`, " +
	"`METALSTRAP_FORGET` or `METALSTRAP_INSTALLED`\nis set for one of its flags. " +
	"`DIR` is the value of `--dir`, and `SERVE-FLAGS` are flags of `serve`, for the daemon in the VM.\n\n" +
	"A command with `--json` prints JSON when it fails too. " +
	"`metalstrap completion bash` prints a completion script;\n`zsh`, `fish` and `powershell` work too.\n\n"

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	want := commandReference()
	if *rewriteReference {
		if err := os.WriteFile(referenceFile, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(referenceFile)
	if err != nil {
		t.Fatal(err)
	}
	if string(got) != want {
		t.Errorf("%s differs from the program's help: run 'make reference'", referenceFile)
	}
}

func TestTheCommandReferenceDoesNotVaryWithTheUser(t *testing.T) {
	want := commandReference()
	t.Chdir(t.TempDir())
	for _, variable := range []string{
		"HOME", "USER", "PATH", "TMPDIR", "XDG_CACHE_HOME", "STATE_DIRECTORY", "CACHE_DIRECTORY", "METALSTRAP_DIR",
	} {
		t.Setenv(variable, "/elsewhere")
	}
	if commandReference() != want {
		t.Error("a help text or a default depends on the environment or the working directory")
	}
}

func commandReference() string {
	var page strings.Builder
	page.WriteString(referenceIntroduction)
	fmt.Fprintf(&page, "| Exit code | Meaning |\n|---|---|\n| 0 | success |\n| %d | the work failed |\n"+
		"| %d | bad input or usage |\n\n", exitFailed, exitBadInput)

	commands := leafCommands(newRootCommand())
	page.WriteString("| Command | Job |\n|---|---|\n")
	for _, cmd := range commands {
		name := strings.TrimPrefix(cmd.CommandPath(), "metalstrap ")
		fmt.Fprintf(&page, "| [`%s`](#%s) | %s |\n", name, anchorOf(cmd.CommandPath()), cmd.Short)
	}
	for _, cmd := range commands {
		writeCommandReference(&page, cmd)
	}
	return page.String()
}

// leafCommands returns the visible commands that do work, and not the groups that hold them.
func leafCommands(parent *cobra.Command) []*cobra.Command {
	var leaves []*cobra.Command
	for _, cmd := range parent.Commands() {
		switch {
		case !cmd.IsAvailableCommand():
		case cmd.HasSubCommands():
			leaves = append(leaves, leafCommands(cmd)...)
		default:
			leaves = append(leaves, cmd)
		}
	}
	return leaves
}

func writeCommandReference(page *strings.Builder, cmd *cobra.Command) {
	fmt.Fprintf(page, "\n## %s\n\n```\n%s\n```\n\n%s.\n", cmd.CommandPath(), cmd.UseLine(), markdownText(cmd.Short))
	if cmd.Long != "" {
		fmt.Fprintf(page, "\n%s\n", markdownText(cmd.Long))
	}
	if cmd.Example != "" {
		examples := strings.ReplaceAll(strings.TrimSpace(cmd.Example), "\n  ", "\n")
		fmt.Fprintf(page, "\n```sh\n%s\n```\n", examples)
	}
	page.WriteString("\n| Flag | Meaning | Variable |\n|---|---|---|\n")
	writeRow := func(option *pflag.Flag) {
		if !option.Hidden {
			page.WriteString(flagRow(option))
		}
	}
	cmd.LocalFlags().VisitAll(writeRow)
	cmd.InheritedFlags().VisitAll(writeRow)
}

func flagRow(option *pflag.Flag) string {
	value, usage := pflag.UnquoteUsage(option)
	spelling := strings.TrimSpace("--" + option.Name + " " + value)
	if option.Shorthand != "" {
		spelling = "-" + option.Shorthand + ", " + spelling
	}
	usage = markdownText(usage)
	if hasDefault(option) {
		usage += " (default `" + option.DefValue + "`)"
	}
	variable := "none"
	if name, rule := variableOf(option); rule == "" {
		variable = "`" + name + "`"
	}
	return fmt.Sprintf("| `%s` | %s | %s |\n", spelling, usage, variable)
}

// markdownText keeps a help text from being read as markup.
func markdownText(text string) string {
	return strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "~", `\~`, "$", `\$`).Replace(text)
}
