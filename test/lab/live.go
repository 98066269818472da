package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
)

// live is one run of the live system.
type live struct {
	server   *Server
	firmware redfish.Boot
	loaded   *coreos.Boot
	disks    []device // in the order of their names
	rootOnCD bool

	system    *system
	container *container
}

func (s *Server) runLive(ctx context.Context, firmware redfish.Boot, loaded *coreos.Boot) error {
	l := &live{server: s, firmware: firmware, loaded: loaded, disks: s.nameDisks()}
	for _, stage := range []func(context.Context) error{l.mountRoot, l.startUnit, l.runAgent} {
		if !pause(ctx, s.Spec.Timing.Stage) {
			return nil
		}
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (l *live) now() time.Time { return time.Now().Add(l.server.Faults().ClockOffset) }

func (l *live) mountRoot(ctx context.Context) error {
	if l.server.Faults().NeverFetchesRoot {
		return errors.New("the initramfs has no network")
	}
	if _, fromCD := l.loaded.Argument("coreos.liveiso"); fromCD {
		return l.mountRootFromCD(ctx)
	}
	url, ok := l.loaded.Argument("coreos.live.rootfs_url")
	if !ok {
		return errors.New("no kernel argument says where the root is")
	}
	return l.persist(ctx, "fetch the root", func() error {
		return l.download(ctx, url, nil, l.loaded.CheckRootfs)
	})
}

func (l *live) mountRootFromCD(ctx context.Context) error {
	if l.firmware.CD == nil {
		return errors.New("the root is on a CD, and the drive is empty")
	}
	root, err := coreos.OpenFile(l.firmware.CD.Open(ctx), "images/pxeboot/rootfs.img")
	if err != nil {
		return fmt.Errorf("mount the root from the CD: %w", err)
	}
	_, inRAM := l.loaded.Argument("coreos.liveiso.fromram")
	l.rootOnCD = !inRAM || l.server.Faults().IgnoresFromRAM
	return l.loaded.CheckRootfs(inLargeReads(root))
}

// startUnit applies the Ignition, and pulls the image that its unit runs.
func (l *live) startUnit(ctx context.Context) (err error) {
	_, firstBoot := l.loaded.Argument("ignition.firstboot")
	if platform, _ := l.loaded.Argument("ignition.platform.id"); !firstBoot || platform != "metal" {
		return errors.New("the live system's Ignition runs only with ignition.firstboot and ignition.platform.id=metal")
	}
	if l.system, err = applyIgnition(l.loaded.Files["config.ign"]); err != nil {
		return fmt.Errorf("apply the Ignition: %w", err)
	}
	if l.container, err = l.system.agentContainer(); err != nil {
		return err
	}
	l.activateVolumes()
	if l.rootOnCD {
		l.runUnitsForMountedCD(ctx)
		if strings.Contains(l.container.unit, "\nAssertPathIsMountPoint=!/run/media/iso\n") {
			return errors.New("the agent's unit asserts that the CD is not mounted")
		}
	}
	if l.server.Faults().NeverPullsAgent {
		return errors.New("the live system has no network")
	}
	if err := l.startProbe(ctx); err != nil {
		return err
	}
	return l.persist(ctx, "pull the agent's image", func() error { return l.pull(ctx) })
}

// runUnitsForMountedCD knows one kind of command: curl with a POST.
func (l *live) runUnitsForMountedCD(ctx context.Context) {
	post := regexp.MustCompile(`(?s)\nConditionPathIsMountPoint=/run/media/iso\n.*` +
		`\nExecStart=/usr/bin/curl [^\n]*--request POST (\S+)\n`)
	for _, unit := range l.system.units {
		if found := post.FindStringSubmatch(unit); found != nil {
			_ = l.persist(ctx, "report the mounted CD", func() error {
				reply, err := l.client(nil).Post(found[1], "", nil)
				if err != nil {
					return err
				}
				return reply.Body.Close()
			})
		}
	}
}

// persist repeats a download until it works, as the initramfs and the unit do.
func (l *live) persist(ctx context.Context, what string, try func() error) error {
	for {
		err := try()
		if err == nil {
			l.server.note(ctx, "%s: done", what)
			return nil
		}
		l.server.note(ctx, "%s: %v", what, err)
		if !l.wait(ctx, 5*time.Second) {
			return ctx.Err()
		}
	}
}

// wait is a pause that Timing.MaxAgentPause shortens.
func (l *live) wait(ctx context.Context, d time.Duration) bool { return pause(ctx, l.shorten(d)) }

func (l *live) shorten(d time.Duration) time.Duration {
	if limit := l.server.Spec.Timing.MaxAgentPause; limit > 0 {
		return min(d, limit)
	}
	return d
}

func (l *live) download(ctx context.Context, url string, header http.Header, consume func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	if header != nil {
		request.Header = header
	}
	reply, err := l.client(nil).Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s", url, reply.Status)
	}
	return consume(reply.Body)
}
