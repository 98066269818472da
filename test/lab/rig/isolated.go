package rig

import (
	"os"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/netns"
)

// Isolated is netns.Run for a test of the shipped binary. It builds that first, as no module can be downloaded inside.
func Isolated(t *testing.T, body func(t *testing.T)) {
	t.Helper()
	binary, err := Binary()
	must.Succeed(t, err)
	// t.Setenv refuses parallel tests, and these all set the same value.
	must.Succeed(t, os.Setenv("METALSTRAP_LAB_BINARY", binary))
	netns.Run(t, body)
}
