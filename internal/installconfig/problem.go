package installconfig

import (
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/yamldoc"
)

type (
	// Problem is one mistake in the config or in another file of the install directory.
	Problem = yamldoc.Problem
	// Problems are in the order of their lines.
	Problems = yamldoc.Problems
	// Severity says whether a problem stops the install.
	Severity = finding.Severity

	field = yamldoc.Field
)

// An Error would make the install fail or hit the wrong machine. The rest are warnings.
const (
	Error   = finding.Error
	Warning = finding.Warning
)
