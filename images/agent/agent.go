// Package agent holds what goes into a host's boot image to start Ironic's agent, and the probe that runs before it.
package agent

import "embed"

// Templates are in the syntax of text/template, and named after the files that they become.
//
//go:embed *.tmpl
var Templates embed.FS

// Scripts are the same for every host. They use only programs that every CoreOS has: bash, coreutils,
// grep, getent, curl, jq, udevadm, chronyc, and those of util-linux, iproute and iputils.
//
//go:embed *.sh
var Scripts embed.FS
