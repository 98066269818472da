package installconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	ignition "github.com/coreos/ignition/v2/config"
	ignitionerrors "github.com/coreos/ignition/v2/config/shared/errors"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// Ignition reads and checks master.ign, arbiter.ign or worker.ign. Its errors never quote the file.
func (d *Directory) Ignition(role host.Role) (secret.String, error) {
	file := filepath.Join(d.Path, string(role)+".ign")
	text, err := readLimited(file)
	if errors.Is(err, fs.ErrNotExist) {
		return secret.String{}, fmt.Errorf("%s does not exist; run: openshift-install create ignition-configs --dir %s",
			file, d.Path)
	} else if err != nil {
		return secret.String{}, err
	}
	if err := checkIgnition(text); err != nil {
		return secret.String{}, fmt.Errorf("%s %w", file, err)
	}
	return secret.New(string(withoutBOM(text))), nil
}

// ignitionProblems checks the Ignition files that the hosts need. One that isn't there yet is no problem.
func (d *Directory) ignitionProblems() Problems {
	var problems Problems
	for _, role := range []host.Role{host.Master, host.Arbiter, host.Worker} {
		name := string(role) + ".ign"
		if d.existing(name) == "" ||
			!slices.ContainsFunc(d.Config.Hosts, func(h host.Host) bool { return h.Install && h.Role == role }) {
			continue
		}
		if _, err := d.Ignition(role); err != nil {
			problems = append(problems, Problem{Severity: Error, Path: name, Message: err.Error()})
		}
	}
	return problems
}

func checkIgnition(text []byte) error {
	const restore = "restore the file that openshift-install wrote"
	if len(text) > maxBytes {
		return fmt.Errorf("is larger than the limit of %d MiB; %s", maxBytes>>20, restore)
	}
	text = withoutBOM(text)
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		return fmt.Errorf("is not JSON at byte %d; %s", syntax.Offset, restore)
	}
	config, report, err := ignition.Parse(text)
	if errors.Is(err, ignitionerrors.ErrUnknownVersion) || errors.Is(err, ignitionerrors.ErrInvalidVersion) {
		return fmt.Errorf("has no ignition.version that CoreOS reads, 3.0.0 or later; %s", restore)
	} else if err != nil {
		var places []string
		for _, entry := range report.Entries {
			if entry.Kind.IsFatal() && entry.Context.Len() > 0 {
				places = append(places, " at "+entry.Context.String())
			}
		}
		return fmt.Errorf("is not valid Ignition%s; %s", strings.Join(places, " and"), restore)
	}
	var paths []string
	for _, file := range config.Storage.Files {
		paths = append(paths, path.Clean(file.Path))
	}
	for _, link := range config.Storage.Links {
		paths = append(paths, path.Clean(link.Path))
	}
	if slices.Contains(paths, "/etc/hostname") {
		return errors.New("defines /etc/hostname, which the agent adds for each host, so no host would boot; " +
			"remove that entry")
	}
	return nil
}

func withoutBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }
