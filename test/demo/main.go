// Command demo installs three simulated servers with the shipped binary and real Ironic.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

const faultyHost = "m1"

type demo struct {
	fault, stay bool
	root        string
	out         io.Writer

	rig     *rig.Rig
	started time.Time
	said    map[string]string // the last line about each subject
}

func main() {
	d := &demo{out: os.Stdout}
	flag.BoolVar(&d.fault, "fault", false, "give one server a BMC that can't reach the boot image")
	flag.BoolVar(&d.stay, "stay", false, "keep the daemon and its page up until Ctrl-C")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var err error
	if d.root, err = os.MkdirTemp("", "metalstrap-demo-"); err == nil {
		err = d.run(ctx)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func (d *demo) run(ctx context.Context) (err error) {
	hosts := rig.Hosts(3, 0)
	for i, h := range hosts {
		h.Spec.Timing = lab.Timing{Firmware: time.Duration(i+1) * time.Second / 2, Stage: time.Second / 2, Install: 2 * time.Second}
	}
	fmt.Fprintln(d.out, "Building metalstrap, and racking three simulated servers.")
	if d.rig, err = rig.New(rig.Options{Hosts: hosts, Root: d.root, ISO: coreos.RealProportions(50)}); err != nil {
		return err
	}
	defer d.rig.Close()

	if err := d.install(ctx); err != nil {
		if ctx.Err() == nil {
			fmt.Fprint(d.out, d.rig.Report())
		}
		return err
	}
	if err := d.showResult(); err != nil {
		return err
	}
	if d.stay {
		fmt.Fprintf(d.out, "\nThe page stays at %s/ until Ctrl-C.\n", d.rig.StatusURL())
		<-ctx.Done()
	}
	d.rig.Daemon().Stop()
	return nil
}

func (d *demo) install(ctx context.Context) error {
	var flags []string
	if d.fault {
		d.rig.Host(faultyHost).BMC.SetFaults(redfish.Faults{NeverReadsMedia: true})
		// Real firmware needs the default's minutes.
		flags = []string{"--boot-timeout", "30s", "--attempts", "1"}
	}
	fmt.Fprintf(d.out, "\n$ metalstrap serve --dir %s\nLive page: %s/\n\n", d.rig.Dir, d.rig.StatusURL())
	d.started, d.said = time.Now(), map[string]string{}
	if _, err := d.rig.Serve(flags...); err != nil {
		return err
	}
	status, err := d.follow(ctx)
	if err == nil && d.fault && status.Host(faultyHost).Phase == "blocked" {
		if err = d.mendAndRetry(ctx); err == nil {
			status, err = d.follow(ctx)
		}
	}
	if err == nil && status.Phase != "done" {
		err = errors.New("a host is blocked")
	}
	return err
}

func (d *demo) mendAndRetry(ctx context.Context) error {
	d.rig.Host(faultyHost).BMC.SetFaults(redfish.Faults{})
	fmt.Fprintf(d.out, "\nThe firewall in front of %s's BMC is opened.\n$ metalstrap retry %[1]s\n", faultyHost)
	result, err := d.rig.Run(ctx, "retry", faultyHost)
	fmt.Fprintln(d.out, result.Stdout+result.Stderr)
	if err == nil && result.ExitCode != 0 {
		err = errors.New("the retry was refused")
	}
	return err
}

func (d *demo) recordsDir() string { return filepath.Join(d.rig.StateDir, "handoff") }
