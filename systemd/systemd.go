// Package systemd holds the daemon's unit, and what the bootstrap VM runs around it.
package systemd

import "embed"

// Files has metalstrap.service and the folder bootstrap.
//
//go:embed metalstrap.service bootstrap
var Files embed.FS
