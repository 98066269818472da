package cli

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/spf13/cobra"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

func TestTheDocsNameOnlyRealLinksCommandsAndTargets(t *testing.T) {
	for _, mistake := range mistakesInDocs(t, os.DirFS("../..")) {
		t.Error(mistake)
	}
}

func TestMistakesInDocsAreFound(t *testing.T) {
	const sound = "# The `vm` page\n## Twice\n## Twice\n[a](#the-vm-page) [b](#twice-1) [c](https://example.com/x.md)\n" +
		"![d](../Makefile) `metalstrap vm create --dir c -- --full-iso` `metalstrap.log` `make test RUN=X`\n" +
		"```\n$ sudo metalstrap status --json | jq --raw-output . # metalstrap can\nmetalstrap: error\n```\n"
	for written, want := range map[string]string{
		"":                                  "",
		"[a](docs/gone.md)":                 "README.md: the link docs/gone.md leads to no file",
		"| a |\n|-|\n| [a](docs/a.md#no) |": "README.md: the link docs/a.md#no leads to no heading",
		"`metalstrap instal`":               `README.md: metalstrap has no command "instal"`,
		"`metalstrap vm start`":             `README.md: metalstrap vm has no command "start"`,
		"`retry m1 --force`":                "README.md: metalstrap retry has no flag --force",
		"`metalstrap install -- --yes`":     "README.md: metalstrap serve has no flag --yes",
		"`make tests`":                      `README.md: the Makefile has no target "tests"`,
		"```\ncd c && bin/metalstrap serve \\\n  --dri=c\n```": "README.md: metalstrap serve has no flag --dri",
	} {
		got := mistakesInDocs(t, fstest.MapFS{
			"README.md": {Data: []byte(written)}, "CHANGELOG.md": {}, "docs/a.md": {Data: []byte(sound)},
			"Makefile": {Data: []byte("test: components\n")},
		})
		if strings.Join(got, "\n") != want {
			t.Errorf("%q: got %q, want %q", written, got, want)
		}
	}
}

// page is what a Markdown file offers and names.
type page struct {
	anchors, links []string
	// blocks and spans are the texts of its code blocks and its inline code.
	blocks, spans []string
}

func mistakesInDocs(t *testing.T, repository fs.FS) []string {
	read := func(name string) []byte {
		content, err := fs.ReadFile(repository, name)
		if err != nil {
			t.Fatal(err)
		}
		return content
	}
	names := []string{"README.md", "CHANGELOG.md"}
	err := fs.WalkDir(repository, "docs", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".md" {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	pages := map[string]page{}
	for _, name := range names {
		pages[name] = parsePage(read(name))
	}

	root, makefile := newRootCommand(), string(read("Makefile"))
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	var mistakes []string
	for _, name := range names {
		var found []error
		for _, link := range pages[name].links {
			found = append(found, checkLink(repository, pages, name, link))
		}
		for _, words := range pages[name].commandLines(root) {
			switch path.Base(words[0]) {
			case "metalstrap":
				found = append(found, checkCommandLine(root, words[1:]))
			case "make":
				found = append(found, checkTargets(makefile, words[1:]))
			}
		}
		for _, mistake := range found {
			if mistake != nil {
				mistakes = append(mistakes, fmt.Sprintf("%s: %s", name, mistake))
			}
		}
	}
	return mistakes
}

func parsePage(source []byte) (p page) {
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			first := anchorOf(textOf(node, source))
			anchor := first
			for n := 1; slices.Contains(p.anchors, anchor); n++ {
				anchor = fmt.Sprintf("%s-%d", first, n)
			}
			p.anchors = append(p.anchors, anchor)
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.CodeSpan:
			p.spans = append(p.spans, strings.ReplaceAll(textOf(node, source), "\n", " "))
		case *ast.FencedCodeBlock, *ast.CodeBlock:
			p.blocks = append(p.blocks, string(node.Lines().Value(source)))
		}
		return ast.WalkContinue, nil
	})
	return p
}

func textOf(node ast.Node, source []byte) (whole string) {
	if leaf, isText := node.(*ast.Text); isText {
		return string(leaf.Value(source))
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		whole += textOf(child, source)
	}
	return whole
}

var notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)

// anchorOf is GitHub's rule for a heading.
func anchorOf(heading string) string {
	return strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}

func checkLink(repository fs.FS, pages map[string]page, from, link string) error {
	target, err := url.Parse(link)
	if err != nil || target.IsAbs() {
		return err
	}
	name := from
	if target.Path != "" {
		name = path.Join(path.Dir(from), target.Path)
	}
	if _, err := fs.Stat(repository, name); err != nil {
		return fmt.Errorf("the link %s leads to no file", link)
	}
	if target.Fragment != "" && !slices.Contains(pages[name].anchors, target.Fragment) {
		return fmt.Errorf("the link %s leads to no heading", link)
	}
	return nil
}

var (
	shellComment = regexp.MustCompile(`(?m)(^| )# .*`)
	// commandBreak also ends at a colon, after which the program's output names commands.
	commandBreak = regexp.MustCompile(`\n|;|&|: | \| |\$\(|\)`)
	// commandPrefix is what may stand before a program's name: a prompt, sudo, and variables.
	commandPrefix = regexp.MustCompile(`^\s*(\$ +|sudo +|[A-Z_]+=\S* +)*`)
)

// commandLines returns the words of all that may be a command. Inline code often leaves out the program's name.
func (p page) commandLines(root *cobra.Command) (lines [][]string) {
	pieces := slices.Clone(p.blocks)
	for _, span := range p.spans {
		if first, _, _ := strings.Cut(span, " "); subcommand(root, first) != nil {
			span = "metalstrap " + span
		}
		pieces = append(pieces, span)
	}
	for _, piece := range pieces {
		piece = strings.ReplaceAll(shellComment.ReplaceAllString(piece, ""), "\\\n", " ")
		for _, line := range commandBreak.Split(piece, -1) {
			if words := strings.Fields(commandPrefix.ReplaceAllString(line, "")); len(words) > 0 {
				lines = append(lines, words)
			}
		}
	}
	return lines
}

func subcommand(parent *cobra.Command, name string) *cobra.Command {
	for _, cmd := range parent.Commands() {
		if cmd.Name() == name {
			return cmd
		}
	}
	return nil
}

// plainWord is a name, and not a flag, a variable or a placeholder in capitals.
var plainWord = regexp.MustCompile(`^[a-z][a-z-]*$`)

func checkCommandLine(root *cobra.Command, words []string) error {
	cmd := root
	for len(words) > 0 && cmd.HasSubCommands() && plainWord.MatchString(words[0]) {
		next := subcommand(cmd, words[0])
		if next == nil {
			return fmt.Errorf("%s has no command %q", cmd.CommandPath(), words[0])
		}
		cmd, words = next, words[1:]
	}
	cmd.InitDefaultHelpFlag()
	for _, word := range words {
		word, _, _ = strings.Cut(strings.Trim(word, "[].,"), "=")
		isLong, isShort := strings.HasPrefix(word, "--"), len(word) == 2 && word[0] == '-'
		switch {
		case word == "--" && strings.Contains(cmd.Use, "SERVE-FLAGS"):
			cmd = subcommand(root, "serve")
		case isLong && cmd.Flag(word[2:]) == nil, !isLong && isShort && cmd.Flags().ShorthandLookup(word[1:]) == nil:
			return fmt.Errorf("%s has no flag %s", cmd.CommandPath(), word)
		}
	}
	return nil
}

func checkTargets(makefile string, words []string) error {
	for _, word := range words {
		if plainWord.MatchString(word) && !strings.Contains("\n"+makefile, "\n"+word+":") {
			return fmt.Errorf("the Makefile has no target %q", word)
		}
	}
	return nil
}
