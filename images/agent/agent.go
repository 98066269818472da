// Package agent holds what goes into a host's boot image to start Ironic's agent.
package agent

import "embed"

// Templates are in the syntax of text/template, and named after the files that they become.
//
//go:embed *.tmpl
var Templates embed.FS
