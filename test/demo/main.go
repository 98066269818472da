// Command demo takes three simulated servers from a list of their BMCs to an install,
// with the shipped binary and real Ironic. With -shell, the user types the commands.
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
	shell := flag.Bool("shell", false, "only rack the servers, and open a shell in which to install them")
	flag.Parse()
	run := d.run
	if *shell {
		run = d.runShell
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var err error
	if d.root, err = os.MkdirTemp("", "metalstrap-demo-"); err == nil {
		err = run(ctx)
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

// rack describes servers of three makers. Each has a large data disk, a smaller one for the system, and one cable.
func rack() []*rig.Host {
	hosts := rig.Hosts(3, 0)
	for i, vendor := range []redfish.Vendor{redfish.Dell, redfish.HPE, redfish.Supermicro} {
		spec := &hosts[i].Spec
		spec.BMCTLS = true
		spec.BMC.Vendor = vendor
		spec.BMC.CertificateName = string(vendor) + "-bmc"
		spec.BMC.Links = []string{"LinkUp", "LinkDown"}
		spec.Disks = []lab.Disk{lab.NewDisk(i, 0, 1920*lab.GiB), lab.NewDisk(i, rig.HintedDisk, 480*lab.GiB)}
		spec.Timing = lab.Timing{
			Firmware: time.Duration(i+1) * time.Second / 2,
			Stage:    time.Second / 2,
			Install:  2 * time.Second,
		}
	}
	return hosts
}

func (d *demo) run(ctx context.Context) (err error) {
	fmt.Fprintln(d.out, "Building metalstrap, and racking three simulated servers.")
	options := rig.Options{Hosts: rack(), Edit: rig.WithoutHosts, Root: d.root, ISO: coreos.RealProportions(50)}
	if d.rig, err = rig.New(options); err != nil {
		return err
	}
	defer d.removeImages()
	defer d.rig.Close()

	if err := d.discover(ctx); err != nil {
		return err
	}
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

func (d *demo) discover(ctx context.Context) error {
	list, err := d.rig.WriteList(d.rig.Hosts...)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(list)
	if err != nil {
		return err
	}
	fmt.Fprintf(d.out, "\nThe config has no hosts yet. All that is known of them is a list:\n")
	fmt.Fprintf(d.out, "\n$ cat %s\n%s", filepath.Base(list), text)
	return d.command(ctx, "discover", filepath.Base(list), "--trust-certificates", "--disk", "smallest", "--write")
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
	othersAtWork := slices.ContainsFunc(s.Hosts, func(h rig.HostStatus) bool {
		return h.Name != faultyHost && h.Phase != "deployed"
	})
	return !othersAtWork && s.Host(faultyHost).Diagnosis != ""
}

// follow tells the story until the status reaches the goal.
func (d *demo) follow(ctx context.Context, goal func(rig.Status) bool) error {
	status, err := d.rig.UntilStatus("the install", func(s rig.Status) bool {
		d.story.see(s, time.Now())
		blocked := slices.ContainsFunc(s.Hosts, func(h rig.HostStatus) bool { return h.Phase == "blocked" })
		return goal(s) || blocked || ctx.Err() != nil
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
	fmt.Fprintf(d.out, "\n$ metalstrap %s\n", strings.Join(args, " "))
	cmd := d.rig.Command(ctx, args...)
	cmd.Stdout, cmd.Stderr = d.out, d.out
	if err := cmd.Run(); err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%s: %w", args[0], err))
	}
	return nil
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
