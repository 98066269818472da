// Command demo installs three simulated servers with the shipped binary and real Ironic.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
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

	rig   *rig.Rig
	story *story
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
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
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
	defer d.removeImages()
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
		// The default allows for real firmware, and would put the diagnosis off for minutes.
		flags = []string{"--boot-timeout", "40s"}
	}
	fmt.Fprintf(d.out, "\n$ %s\n", strings.Join(append([]string{"metalstrap serve --dir", d.rig.Dir}, flags...), " "))
	fmt.Fprintf(d.out, "Live page: %s/\nWaits of under a second are left out.\n\n", d.rig.StatusURL())
	d.story = newStory(d.out, time.Now())
	if _, err := d.rig.Serve(flags...); err != nil {
		return err
	}
	if d.fault {
		if err := d.diagnoseAndRetry(ctx); err != nil {
			return err
		}
	}
	return d.follow(ctx, func(s rig.Status) bool { return s.Phase == "done" })
}

func (d *demo) diagnoseAndRetry(ctx context.Context) error {
	if err := d.follow(ctx, onlyTheFaultIsLeft); err != nil {
		return err
	}
	if err := d.command(ctx, "status"); err != nil {
		return err
	}
	d.rig.Host(faultyHost).BMC.SetFaults(redfish.Faults{})
	fmt.Fprintf(d.out, "\nThe firewall in front of %s's BMC is opened.\n", faultyHost)
	defer fmt.Fprintln(d.out)
	return d.command(ctx, "retry", faultyHost)
}

func onlyTheFaultIsLeft(s rig.Status) bool {
	othersAtWork := slices.ContainsFunc(s.Hosts, func(h rig.HostStatus) bool { return h.Name != faultyHost && h.Phase != "deployed" })
	return !othersAtWork && s.Host(faultyHost).Diagnosis != ""
}

// follow tells the story until the status reaches the goal.
func (d *demo) follow(ctx context.Context, goal func(rig.Status) bool) error {
	status, err := d.rig.UntilStatus("the install", func(s rig.Status) bool {
		d.story.see(s, time.Now())
		return goal(s) || ctx.Err() != nil || slices.ContainsFunc(s.Hosts, func(h rig.HostStatus) bool { return h.Phase == "blocked" })
	})
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	d.story.flush()
	if !goal(status) {
		return errors.New("a host is blocked")
	}
	return nil
}

// command runs metalstrap as the user would, and shows it.
func (d *demo) command(ctx context.Context, args ...string) error {
	result, err := d.rig.Run(ctx, args...)
	fmt.Fprintf(d.out, "\n$ metalstrap %s\n%s%s", strings.Join(args, " "), result.Stdout, result.Stderr)
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("%s exited with %d", args[0], result.ExitCode)
	}
	return err
}

// removeImages leaves only the install directory and the log, which are small and worth a look.
func (d *demo) removeImages() {
	entries, _ := os.ReadDir(d.root)
	for _, entry := range entries {
		if path := filepath.Join(d.root, entry.Name()); path != d.rig.Dir && path != d.rig.LogPath() {
			_ = os.RemoveAll(path)
		}
	}
}

func (d *demo) recordsDir() string { return filepath.Join(d.rig.StateDir, "handoff") }
