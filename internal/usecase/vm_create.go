package usecase

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/dustin/go-humanize"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm"
	"github.com/metalstrap/metalstrap/internal/bootstrapvm/ignition"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/preflight"
	"github.com/metalstrap/metalstrap/internal/release"
)

const (
	// leastMemoryMiB catches a size that was meant as GiB.
	leastMemoryMiB = 256
	// slowIgnitionSize is where the time to read fw_cfg, which is quadratic, begins to tell.
	slowIgnitionSize = 2 << 20
)

// CreateVMOptions is a request for a running bootstrap VM.
type CreateVMOptions struct {
	BootstrapRequest
	// Machine gives the VM's sizes, its pool's folder, and whether it is emulated. The rest comes from the config.
	Machine bootstrapvm.Machine
	// ShowDownloads is called when the images are about to be fetched.
	ShowDownloads func() Downloads
}

// Downloads shows the progress of downloads, until it is closed.
type Downloads struct {
	Log    *zap.Logger
	Report func(imagecache.Progress)
	Close  func()
}

// CreatedVM is a bootstrap VM that is running.
type CreatedVM struct {
	Name string
	// Ignition is nil for a VM that existed already, and so keeps the config and flags that it was made with.
	Ignition *ignition.Result
}

// CreateVM makes the bootstrap VM and starts it. It can be repeated after any failure: a VM that has run is only
// started again. A new one is made only if the guard admits the install, and no BMC shows a permanent fault.
func CreateVM(ctx context.Context, o CreateVMOptions) (CreatedVM, error) {
	vm, err := o.describe(ctx)
	if err != nil {
		return CreatedVM{}, InputError{err}
	}
	g, created := o.guard(), CreatedVM{Name: vm.Machine.Name}
	// The cache stays open until the VM has its disks, which keeps a prune from deleting what is being uploaded.
	var cache *imagecache.Cache
	defer func() {
		if cache != nil {
			_ = cache.Close()
		}
	}()
	prepare := func(ctx context.Context, j *journal.Journal) (contents bootstrapvm.Contents, err error) {
		options := o.withJournal(j.State())
		if err := checkBeforeDownloads(ctx, g, j, options); err != nil {
			return contents, err
		}
		if cache, err = imagecache.Open(o.CacheDir); err != nil {
			return contents, err
		}
		contents, created.Ignition, err = o.contents(ctx, cache, options)
		return contents, err
	}
	err = bootstrapvm.Creation{VM: vm, Journal: g.journalOptions(), Prepare: prepare, Say: o.Say}.Run(ctx)
	if _, refused := errors.AsType[bootstrapvm.Refusal](err); refused {
		return created, InputError{err}
	} else if err != nil && ctx.Err() != nil {
		return created, errors.New("interrupted; run it again to resume, or 'metalstrap vm destroy' to clean up")
	}
	return created, err
}

func checkBeforeDownloads(ctx context.Context, g *guard, j *journal.Journal, options ignition.Options) error {
	if err := g.admit(ctx, j); err != nil {
		return err
	}
	if _, err := ignition.Build(options); err != nil {
		return BadInputUnlessMachine(err)
	}
	return g.checkBMCs(ctx)
}

func (o CreateVMOptions) describe(ctx context.Context) (bootstrapvm.VM, error) {
	m, config := o.Machine, *o.Directory.Config
	if m.MemoryMiB < leastMemoryMiB || m.CPUs == 0 || !path.IsAbs(m.PoolDir) {
		return bootstrapvm.VM{}, fmt.Errorf(
			"--memory is in MiB and at least %d, --cpus at least 1, and --pool-dir an absolute path", leastMemoryMiB)
	}
	network, err := ignition.Expected(o.Directory)
	if err != nil {
		return bootstrapvm.VM{}, err
	}
	m.Name, m.Architecture = o.Directory.InfraID+"-bootstrap", config.Architecture
	m.NICs = []bootstrapvm.NIC{{Bridge: config.Bootstrap.ExternalBridge, MAC: network.ExternalMAC}}
	if config.Bootstrap.ProvisioningBridge != "" && network.ProvisioningMAC != "" {
		m.NICs = append(m.NICs, bootstrapvm.NIC{Bridge: config.Bootstrap.ProvisioningBridge, MAC: network.ProvisioningMAC})
	}
	// VIPs that are left to DNS must be known, so that they aren't taken for the VM's address.
	err = preflight.Checker{Config: &config}.ResolveVIPs(ctx)
	return bootstrapvm.VM{
		LibvirtURI: config.Bootstrap.LibvirtURI, Machine: m, StaticIP: network.StaticIP,
		VIPs: slices.Concat(config.APIVIPs, config.IngressVIPs),
	}, err
}

// contents fetches the images, and builds the VM's Ignition and read-only disk.
func (o CreateVMOptions) contents(
	ctx context.Context, cache *imagecache.Cache, options ignition.Options,
) (contents bootstrapvm.Contents, result *ignition.Result, err error) {
	var entries []imagecache.Entry
	if contents.Image, entries, err = o.fetch(ctx, cache); err != nil {
		return contents, nil, err
	}
	if contents.Payload, err = bootstrapvm.NewPayload(options.Binary, o.CacheDir, entries); err != nil {
		return contents, nil, err
	}
	options.Disk = &contents.Payload.Disk
	if result, err = ignition.Build(options); err != nil {
		return contents, nil, err
	}
	contents.Ignition = result.Packed()
	if size := len(contents.Ignition); size > slowIgnitionSize {
		o.Say(fmt.Sprintf("warning: the Ignition is %s even when packed, and the VM may take many minutes to read it; "+
			"move large files out of bootstrap.ign", humanize.IBytes(uint64(size))))
	}
	return contents, result, nil
}

// fetchIronicImage may fail, as the VM may reach a registry that this machine doesn't.
func (o CreateVMOptions) fetchIronicImage(ctx context.Context, fetcher *release.Fetcher, log *zap.Logger) {
	if _, err := o.Sources.Release(); err != nil {
		return
	}
	if _, err := fetcher.FetchIronicImage(ctx); err != nil && ctx.Err() == nil {
		log.Warn("the VM will have to pull Ironic's image itself", zap.Error(err))
	}
}

// fetch returns the VM's own image, and the cache's entries that its daemon needs.
func (o CreateVMOptions) fetch(
	ctx context.Context, cache *imagecache.Cache,
) (image imagecache.File, entries []imagecache.Entry, err error) {
	downloads := o.ShowDownloads()
	defer downloads.Close()
	fetcher, err := release.NewFetcher(cache, o.Sources, downloads.Log, downloads.Report)
	if err != nil {
		return image, nil, InputError{err}
	}
	group, fetching := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		image, err = fetcher.BootstrapImage(fetching)
		return err
	})
	group.Go(func() error {
		_, err := fetcher.LiveISO(fetching)
		return err
	})
	group.Go(func() error {
		_, err := fetcher.AgentImage(fetching)
		return err
	})
	group.Go(func() error {
		o.fetchIronicImage(fetching, fetcher, downloads.Log)
		return nil
	})
	if err := group.Wait(); err != nil {
		return image, nil, err
	}
	entries, err = fetcher.Entries(ctx)
	return image, slices.DeleteFunc(entries, func(e imagecache.Entry) bool { return e.SHA256 == image.SHA256 }), err
}
