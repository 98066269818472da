// Command metalstrap installs the control plane of a bare-metal OpenShift cluster.
package main

import (
	"os"

	"github.com/metalstrap/metalstrap/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
