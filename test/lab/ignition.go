package lab

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	ignition "github.com/coreos/ignition/v2/config/v3_2"
	"github.com/coreos/ignition/v2/config/v3_2/types"
	"github.com/vincent-petithory/dataurl"
)

// system is the live system's files and enabled units, after Ignition.
type system struct {
	files  map[string]string
	units  []string
	masked []string // the names of units
}

func applyIgnition(text []byte) (*system, error) {
	config, report, err := ignition.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%w %s", err, report)
	}
	s := &system{files: map[string]string{}}
	for _, file := range config.Storage.Files {
		for _, part := range append([]types.Resource{file.Contents}, file.Append...) {
			content, err := contentOf(part)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", file.Path, err)
			}
			s.files[file.Path] += string(content)
		}
	}
	for _, unit := range config.Systemd.Units {
		if unit.Mask != nil && *unit.Mask {
			s.masked = append(s.masked, unit.Name)
		}
		enabled := unit.Enabled != nil && *unit.Enabled
		if enabled && unit.Contents != nil && strings.Contains(*unit.Contents, "\nWantedBy=") {
			s.units = append(s.units, strings.ReplaceAll(*unit.Contents, "\\\n", " "))
		}
	}
	return s, nil
}

// runs reports whether an enabled unit's command ends with this text.
func (s *system) runs(command string) bool {
	return slices.ContainsFunc(s.units, func(unit string) bool { return strings.Contains(unit, command+"\n") })
}

func contentOf(resource types.Resource) ([]byte, error) {
	if resource.Source == nil {
		return nil, nil
	}
	url, err := dataurl.DecodeString(*resource.Source)
	if err != nil {
		return nil, err
	}
	if resource.Compression == nil || *resource.Compression == "" {
		return url.Data, nil
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(url.Data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(unpacker)
}

// container is what a unit's `podman run` line starts.
type container struct {
	unit        string
	image       string
	files       map[string]string // the Ignition's files that are mounted, by their path inside
	environment map[string]string
}

func (s *system) agentContainer() (*container, error) {
	for _, unit := range s.units {
		for line := range strings.Lines(unit) {
			if command, ok := strings.CutPrefix(line, "ExecStart="); ok && strings.Contains(command, "podman run ") {
				return s.container(unit, strings.Fields(command)), nil
			}
		}
	}
	return nil, errors.New("no enabled unit runs a container")
}

func (s *system) container(unit string, words []string) *container {
	c := &container{unit: unit, image: words[len(words)-1], files: map[string]string{}, environment: map[string]string{}}
	for i, value := range words[1:] {
		switch words[i] {
		case "--env":
			name, text, _ := strings.Cut(value, "=")
			c.environment[name] = text
		case "--mount":
			mount := settings(strings.Split(value, ","))
			if content, ok := s.files[mount["src"]]; ok {
				c.files[mount["dst"]] = content
			}
		}
	}
	return c
}

// settings reads "key = value" items.
func settings(items []string) map[string]string {
	values := map[string]string{}
	for _, item := range items {
		if key, value, ok := strings.Cut(item, "="); ok {
			values[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return values
}
