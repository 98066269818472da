// Package installer runs openshift-install, and knows its files.
//
// The installer deletes install-config.yaml and the manifests as it reads them, and leaves a mixture behind if it is
// killed. So it never creates anything in the user's directory: it works on copies, and its results are moved over.
package installer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/metalstrap/metalstrap/internal/process"
	"github.com/metalstrap/metalstrap/internal/secret"
)

const (
	// DefaultName is what is looked for on PATH.
	DefaultName = "openshift-install"
	// releaseOverride replaces the installer's own release in all that it creates, but not in what 'version' prints.
	releaseOverride = "OPENSHIFT_INSTALL_RELEASE_IMAGE_OVERRIDE"
	// exitInvalidConfig is the installer's exit code for an install-config.yaml that it refuses.
	exitInvalidConfig = 3
	consolePrefix     = "Access the OpenShift web-console here: "
)

// ErrInvalidInput marks a failure that only a change to the config or the manifests ends.
var ErrInvalidInput = errors.New("the install directory needs a correction")

// logLine matches a line of the installer's log. Older releases put the message in quotes.
var logLine = regexp.MustCompile(`^level=(\w+) msg=(.*)$`)

// Program is one openshift-install.
type Program struct {
	Path string
	// PIDFile lets a later run end an installer that has outlived this one.
	PIDFile string
	// Say is given the installer's messages, without kubeadmin's password.
	Say func(string)
	// Secrets are masked in its messages and errors. It quotes a value that it refuses, even a pull secret.
	Secrets []secret.String
}

// Find returns the absolute path of the named program, or of openshift-install on PATH.
func Find(name string) (string, error) {
	path, err := exec.LookPath(cmp.Or(name, DefaultName))
	if err != nil {
		return "", fmt.Errorf("%w; put the %s of your release on PATH, or name it with --installer", err, DefaultName)
	}
	return filepath.Abs(path)
}

// Release returns the release image that the installer would put into bootstrap.ign.
func (p Program) Release(ctx context.Context) (string, error) {
	if override := os.Getenv(releaseOverride); override != "" {
		return override, nil
	}
	var release string
	err := p.run(ctx, []string{"version"}, func(message string) {
		if reference, found := strings.CutPrefix(message, "release image "); found {
			release = strings.TrimSpace(reference)
		}
	})
	if err == nil && release == "" {
		err = fmt.Errorf("'%s version' names no release image: is it openshift-install?", p.Path)
	}
	return release, err
}

// WaitForBootstrap returns once the cluster can do without its bootstrap machine.
// The installer gives the API 20 minutes, and the bootstrap another 60.
func (p Program) WaitForBootstrap(ctx context.Context, dir string) error {
	return p.run(ctx, []string{"wait-for", "bootstrap-complete", "--dir", dir}, p.say)
}

// WaitForCluster returns the console's URL once the cluster is ready, or nothing for a cluster without a console.
// The installer gives the cluster 60 minutes, and its operators another 30 to settle.
func (p Program) WaitForCluster(ctx context.Context, dir string) (console string, err error) {
	if password, err := secret.Read(filepath.Join(dir, PasswordFile)); err == nil {
		p.Secrets = append(slices.Clip(p.Secrets), password)
	}
	err = p.run(ctx, []string{"wait-for", "install-complete", "--dir", dir}, func(message string) {
		if url, found := strings.CutPrefix(message, consolePrefix); found {
			console = strings.TrimSpace(url)
		}
		// The installer ends by printing the password, which must not reach a pipeline's log.
		if !strings.HasPrefix(message, "Login to the console") {
			p.say(message)
		}
	})
	return console, err
}

// run calls each with every message. Its error ends with the installer's last complaint.
func (p Program) run(ctx context.Context, args []string, each func(message string)) error {
	var complaint string
	output := &process.Lines{Each: func(line string) {
		level, message := parseLine(line)
		if level == "error" || level == "fatal" {
			complaint = ": " + p.redact(message)
		}
		each(message)
	}}
	name := strings.Join(append([]string{DefaultName}, args[:min(2, len(args))]...), " ")
	err := process.Run(ctx, process.Spec{
		Name: "'" + name + "'", Path: p.Path, Args: args, Output: output, PIDFile: p.PIDFile,
	})
	if err == nil {
		return nil
	}
	err = fmt.Errorf("%w%s", err, complaint)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == exitInvalidConfig {
		return fmt.Errorf("%w: %w", ErrInvalidInput, err)
	}
	return err
}

func (p Program) say(message string) { p.Say(p.redact(message)) }

func (p Program) redact(message string) string {
	var redactor secret.Redactor
	redactor.Add(p.Secrets...)
	return redactor.Redact(message)
}

// parseLine returns a line that is not the log's as it is, with no level.
func parseLine(line string) (level, message string) {
	parts := logLine.FindStringSubmatch(line)
	if parts == nil {
		return "", line
	}
	if unquoted, err := strconv.Unquote(parts[2]); err == nil {
		return parts[1], unquoted
	}
	return parts[1], parts[2]
}
