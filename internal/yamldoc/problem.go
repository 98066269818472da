package yamldoc

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/internal/finding"
)

// Problem is one mistake, with its cause and fix. It never holds a secret.
type Problem struct {
	Severity finding.Severity `json:"severity"`
	Cause    finding.Cause    `json:"cause,omitempty"`
	// Path is the field, or the name of another file.
	Path string `json:"path"`
	// Line counts from 1. It is 0 for a problem outside the document.
	Line    int    `json:"line"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	var parts []string
	if p.Line > 0 {
		parts = append(parts, fmt.Sprintf("line %d", p.Line))
	}
	if p.Path != "" {
		parts = append(parts, p.Path)
	}
	return strings.Join(append(parts, p.Message), ": ")
}

// Problems are in the order of their lines.
type Problems []Problem

// HasErrors reports whether any problem is an error.
func (ps Problems) HasErrors() bool {
	return slices.ContainsFunc(ps, func(p Problem) bool { return p.Severity == finding.Error })
}

// Err returns all the errors, one a line, or nil.
func (ps Problems) Err() error {
	var errs []error
	for _, p := range ps {
		if p.Severity == finding.Error {
			errs = append(errs, errors.New(p.String()))
		}
	}
	return errors.Join(errs...)
}
