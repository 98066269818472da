package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/process"
	"github.com/metalstrap/metalstrap/internal/usecase"
)

type installCommand struct {
	bootstrapFlags
	machine                 bootstrapvm.Machine
	installer               string
	yes, asJSON             bool
	timeout, blockedTimeout time.Duration
}

// installFlagNames names the flags of serve that install takes before the --, beyond those that 'vm create' does.
func installFlagNames() []string {
	return []string{"wipe-all-disks", "skip-check", "worker-grace", "max-booting"}
}

func newInstallCommand() *cobra.Command {
	var c installCommand
	cmd := &cobra.Command{
		Use:   "install [flags] [-- SERVE-FLAGS...]",
		Short: "Take the config to a running cluster; run it again to resume",
		Long: `Check the config and the BMCs, show which disks will be overwritten, and ask. Then create the
Ignition configs with openshift-install, start the bootstrap VM, follow the hosts, wait for the
bootstrap, remove the VM, and wait for the cluster.

install-config.yaml stays where it is, and so do your files in DIR/manifests and DIR/openshift.
A blocked host shows its fix, and 'metalstrap retry' from another terminal lets the install go on.

It can be stopped at any moment. The same command resumes, and repeats nothing, even with --reinstall.`,
		Example: `  metalstrap install --dir c
  metalstrap install --dir c --workers --yes --json
  metalstrap install --dir c -- --virtual-media-https`,
		Args:        serveFlagsAfterDash,
		RunE:        c.run,
		Annotations: map[string]string{printsEvents: "true"},
	}
	flags := cmd.Flags()
	registerYes(flags, &c.yes)
	flags.StringVar(&c.installer, "installer", "",
		"the openshift-install `binary` (default the one that this install began with, else on PATH)")
	flags.BoolVar(&c.asJSON, "json", false, "print each event as a line of JSON")
	c.register(flags)
	// The values of these are only passed on, as those after the -- are.
	new(serveFlags).borrow(flags, installFlagNames()...)
	registerMachine(flags, &c.machine)
	flags.DurationVar(&c.blockedTimeout, "blocked-timeout", 30*time.Minute,
		"how long to wait for a retry once the install is blocked; 0 fails at once")
	flags.DurationVar(&c.timeout, "timeout", 0, "how long this run may last (default no limit)")
	return cmd
}

func (c *installCommand) run(cmd *cobra.Command, args []string) error {
	display := c.newDisplay(cmd)
	result, err := c.install(cmd, args, display)
	return errors.Join(display.finish(result, err), err)
}

func (c *installCommand) install(
	cmd *cobra.Command, args []string, display installDisplay,
) (usecase.InstallResult, error) {
	if c.timeout < 0 || c.blockedTimeout < 0 {
		return usecase.InstallResult{}, badInput(errors.New("--timeout and --blocked-timeout can't be below 0"))
	}
	ctx := cmd.Context()
	if c.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.timeout, fmt.Errorf("--timeout %s has passed", c.timeout))
		defer cancel()
	}
	// The directory is read more than once, and its warnings are wanted once.
	said := map[string]bool{}
	cmd.SetErr(&process.Lines{Each: func(line string) {
		if !said[line] {
			said[line] = true
			display.Say(line)
		}
	}})
	args = slices.Concat(passedOn(cmd.Flags(), installFlagNames()), args)
	return usecase.Install(ctx, usecase.InstallOptions{
		Dir: c.own.directory.dir, ConfigPath: c.own.directory.configPath, Installer: c.installer,
		Reinstall: c.own.given.Reinstall, BlockedTimeout: c.blockedTimeout, Version: versionLine(), Display: display,
		Load: func(releaseImage string, options ...installconfig.Option) (usecase.CreateVMOptions, error) {
			vm, err := c.load(cmd, args, releaseImage, options)
			vm.ShowDownloads = display.downloads
			return vm, err
		},
	})
}

func (c *installCommand) load(
	cmd *cobra.Command, args []string, releaseImage string, options []installconfig.Option,
) (vm usecase.CreateVMOptions, err error) {
	flags := c.bootstrapFlags
	flags.own.images.releaseImage = cmp.Or(flags.own.images.releaseImage, releaseImage)
	vm.Machine = c.machine
	if vm.BootstrapRequest, err = flags.request(cmd, args, true, options...); err != nil {
		return vm, err
	}
	if vm.CacheDir, err = flags.own.images.cacheDir(); err != nil {
		return vm, err
	}
	invocation := flags.own.directory.absolute().Invocation()
	invocation.InVM, invocation.ByInstall = true, true
	text, err := json.Marshal(invocation)
	vm.Ignition.Flags[invocationFlag] = string(text)
	return vm, err
}
