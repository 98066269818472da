package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// variables are the METALSTRAP_ variables that point any command at this rig.
// A flag wins over its variable.
func (r *Rig) variables() []string {
	return append([]string{
		"METALSTRAP_DIR=" + r.Dir,
		"METALSTRAP_CACHE_DIR=" + r.CacheDir,
		"METALSTRAP_STREAM=" + r.Depot.StreamURL,
		"METALSTRAP_AGENT_IMAGE=" + r.Depot.AgentImage,
		fmt.Sprint("METALSTRAP_IRONIC_PORT=", r.Ports.Ironic),
		fmt.Sprint("METALSTRAP_MEDIA_PORT=", r.Ports.Media),
		fmt.Sprint("METALSTRAP_MEDIA_TLS_PORT=", r.Ports.MediaTLS),
		"METALSTRAP_STATUS_LISTEN=" + hostPort("127.0.0.1", r.Ports.Status),
	}, r.Env...)
}

// Command prepares metalstrap with the rig's variables, and Ironic on PATH.
func (r *Rig) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.binary, args...)
	cmd.Dir = r.Root
	// Nothing in the user's shell may point the product at something real.
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		return strings.HasPrefix(name, "METALSTRAP_") || strings.HasSuffix(name, "_PROXY") ||
			slices.Contains([]string{"KUBECONFIG", "STATE_DIRECTORY", "CACHE_DIRECTORY", "NOTIFY_SOCKET"}, name)
	})
	cmd.Env = slices.Concat(inherited, []string{"PATH=" + r.path + ":" + os.Getenv("PATH")}, r.variables())
	return cmd
}

// Run runs a command to its end. An exit code is not an error.
func (r *Rig) Run(ctx context.Context, args ...string) (Result, error) {
	var stdout, stderr strings.Builder
	cmd := r.Command(ctx, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		err = ctx.Err()
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode(), strings.Join(args, " ")}, err
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	ExitCode       int

	arguments string
}

func (r Result) String() string {
	return fmt.Sprintf("exit code %d\nstdout:\n%s\nstderr:\n%s", r.ExitCode, r.Stdout, r.Stderr)
}

// Expect ends the test unless the command exited with code, and printed each of the parts.
func (r Result) Expect(t testing.TB, code int, parts ...string) Result {
	t.Helper()
	if r.ExitCode != code {
		t.Fatalf("metalstrap %s: want exit code %d, got %s", r.arguments, code, r)
	}
	for _, part := range parts {
		if !strings.Contains(r.Stdout+r.Stderr, part) {
			t.Fatalf("metalstrap %s: want %q, got %s", r.arguments, part, r)
		}
	}
	return r
}
