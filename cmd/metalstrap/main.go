// Command metalstrap installs an OpenShift or OKD cluster on bare metal.
package main

import (
	"os"

	"github.com/metalstrap/metalstrap/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
