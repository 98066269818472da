package lab

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
)

// boot is the server's life from power-on. It returns when nothing runs any more.
func (s *Server) boot(ctx context.Context, firmware redfish.Boot) {
	if err := s.start(ctx, firmware); err != nil {
		s.whilePowered(ctx, func(h *History) {
			h.State = Stuck
			h.note("stuck: %v", err)
		})
	}
}

func (s *Server) start(ctx context.Context, firmware redfish.Boot) error {
	for pause(ctx, s.Spec.Timing.Firmware) {
		if firmware.Device == redfish.Disk {
			return s.bootFromDisk(ctx)
		}
		loaded, err := s.load(ctx, firmware)
		if err != nil {
			s.note(ctx, "no boot from %s: %v", firmware.Device, err)
			return s.bootFromDisk(ctx)
		}
		s.whilePowered(ctx, func(h *History) {
			last := &h.Boots[len(h.Boots)-1]
			last.Arguments, last.Files = loaded.Arguments, loaded.Files
		})
		if !s.Faults().BootLoop {
			return s.runLive(ctx, firmware, loaded)
		}
		pause(ctx, time.Second)
		s.whilePowered(ctx, func(h *History) { h.beginBoot(firmware.Device) })
	}
	return nil
}

func (s *Server) load(ctx context.Context, firmware redfish.Boot) (*coreos.Boot, error) {
	switch {
	case firmware.Device == redfish.CD && firmware.CD != nil:
		return coreos.BootISO(firmware.CD.Open(ctx), firmware.UEFI)
	case firmware.Device == redfish.HTTP:
		return coreos.BootISO(firmware.HTTPImage.Open(ctx), firmware.UEFI)
	case firmware.Device == redfish.PXE && s.Spec.PXE != nil:
		return s.Spec.PXE(ctx, firmware)
	}
	return nil, errors.New("nothing is there")
}

func (s *Server) bootFromDisk(ctx context.Context) error {
	history := s.History()
	var systems []int
	for i, disk := range s.Spec.Disks {
		writes := history.WritesTo(i)
		if len(writes) == 0 && disk.OldCoreOS || len(writes) > 0 && writes[len(writes)-1].Finished {
			systems = append(systems, i)
		}
	}
	switch {
	case len(systems) == 0:
		return errors.New("no bootable disk")
	case len(systems) > 1:
		return fmt.Errorf("%d filesystems are labelled 'boot'", len(systems))
	}
	s.whilePowered(ctx, func(h *History) {
		h.State, h.BootDisk = Installed, systems[0]
		h.Boots[len(h.Boots)-1].RanInstalled = true
		h.note("running from disk %d", systems[0])
	})
	return nil
}

// pause waits, and says whether ctx outlived the wait.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
