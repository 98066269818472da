// Command gotest runs `go test` with the given arguments, and also fails if any
// test was skipped: a test that can't find its component must not look like a pass.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	cmd := exec.Command("go", append([]string{"test", "-json"}, args...)...)
	cmd.Stderr = os.Stderr
	events, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	err = report(events, os.Stdout)
	_, _ = io.Copy(os.Stdout, events)
	return errors.Join(err, cmd.Wait())
}

// report prints a line for each package, and all the output of tests that didn't pass.
func report(events io.Reader, out io.Writer) error {
	type test struct{ Package, Test string }
	output := map[test]string{}
	var skipped []error
	for decoder := json.NewDecoder(events); decoder.More(); {
		var event struct {
			test
			Action, Output string
		}
		if err := decoder.Decode(&event); err != nil {
			return err
		}
		switch {
		case event.Action == "build-output", event.Test == "" && strings.HasPrefix(event.Output, "ok "):
			fmt.Fprint(out, event.Output)
		case event.Action == "output":
			output[event.test] += event.Output
		case event.Action == "pass":
			delete(output, event.test)
		case event.Action == "skip" && event.Test != "":
			skipped = append(skipped, fmt.Errorf("%s of %s was skipped", event.Test, event.Package))
		case event.Action == "fail":
			// A package's failure includes the tests that a panic or a timeout left unfinished.
			for other, text := range output {
				if other == event.test || event.Test == "" && other.Package == event.Package {
					fmt.Fprint(out, text)
					delete(output, other)
				}
			}
		}
	}
	return errors.Join(skipped...)
}
