package handoff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	metal3 "github.com/metal3-io/baremetal-operator/apis/metal3.io/v1alpha1"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/metalstrap/metalstrap/internal/host"
)

const (
	requestsInFlight = 8
	obstaclesShown   = 10
)

// pass is one try at the whole hand-off. It looks before each write, so it resumes wherever the last one ended.
type pass struct {
	*Records
	client *client
	report *reporter

	existing    map[string]existingHost
	outdated    []string
	machines    map[string]existingMachine
	machineSets map[string]existingMachineSet
}

func (p *pass) run(ctx context.Context) error {
	for _, step := range []func(context.Context) error{
		// First, because a missing Secret may be all that keeps the operator from acting on a harmful record.
		p.check,
		p.removeOutdated,
		p.writeSecrets,
		p.writeHosts,
		// After the hosts, because a Machine that finds no host of its own claims another.
		p.writeMachines,
		p.writeMachineSet,
		p.writeProvisioning,
		p.check,
		p.checkWritten,
		p.unpauseControlPlane,
		p.unpauseWorkers,
		p.releaseSpares,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// check reads the cluster's records, pauses whatever is harmful, and stops at what it can't put right.
func (p *pass) check(ctx context.Context) (err error) {
	k := p.client.kubectl()
	if p.existing, err = readAll(ctx, p.client, hostKind, readHost); err != nil {
		return err
	}
	// The hosts are made safe without waiting for the Machine CRD.
	hosts := p.checkHosts(p.existing, k)
	if err := p.enforce(ctx, hosts); err != nil {
		return err
	}
	p.outdated = hosts.outdated
	if p.machines, err = readAll(ctx, p.client, machineKind, readMachine); err != nil {
		return err
	}
	if err := p.enforce(ctx, p.checkMachines(p.existing, p.machines, k)); err != nil {
		return err
	}
	if p.machineSets, err = readAll(ctx, p.client, machineSetKind, readMachineSet); err != nil || len(p.workers) == 0 {
		return err
	}
	return p.enforce(ctx, p.checkMachineSets(p.machineSets, p.machines, k))
}

func (p *pass) enforce(ctx context.Context, d decision) error {
	var failures []error
	for _, name := range d.pause {
		failures = append(failures, p.pause(ctx, p.existing[name]))
	}
	if err := errors.Join(failures...); err != nil || len(d.obstacles) == 0 {
		return err
	}
	if more := len(d.obstacles) - obstaclesShown; more > 0 {
		d.obstacles = append(d.obstacles[:obstaclesShown], fmt.Sprintf("and %d more", more))
	}
	return errors.New(strings.Join(d.obstacles, "\n"))
}

// pause takes effect whatever else changed the record meanwhile, and only then asks whether something did.
func (p *pass) pause(ctx context.Context, found existingHost) error {
	annotations := change{metal3.PausedAnnotation: ""}
	if found.brokenAnnotation {
		// The operator's webhook refuses every update of a record whose status annotation is broken.
		annotations[metal3.StatusAnnotation] = nil
	}
	record, err := p.client.patch(ctx, hostKind, found.name, change{"metadata": change{"annotations": annotations}})
	if err != nil {
		return fmt.Errorf("BareMetalHost %s would harm its server, and could not be paused: %w", found.name, err)
	}
	now := readHost(record)
	p.existing[found.name] = now
	if now.state != found.state || now.installed != found.installed ||
		now.bootMAC != found.bootMAC || now.deleting != found.deleting {
		return changedMeanwhile(hostKind, found.name)
	}
	return nil
}

// checkWritten makes sure, before any host is unpaused, that the cluster still holds all that was written.
func (p *pass) checkWritten(context.Context) error {
	if len(p.outdated) > 0 {
		return notAsWritten(p.outdated[0])
	}
	for _, h := range p.installed() {
		if found := p.existing[h.Name]; !found.isAdopted() && !p.isComplete(h, found) {
			return changedMeanwhile(hostKind, h.Name)
		}
		if _, exists := p.machines[h.machine]; !exists {
			return changedMeanwhile(machineKind, h.machine)
		}
	}
	if set, exists := p.machineSets[p.machineSetName()]; !exists || p.needsLowering(set) {
		return changedMeanwhile(machineSetKind, p.machineSetName())
	}
	return nil
}

func (p *pass) unpauseControlPlane(ctx context.Context) error {
	for _, h := range p.controlPlane {
		if err := p.unpause(ctx, h.Name, nil); err != nil {
			return err
		}
		p.report.handedOff(h.ID)
	}
	return nil
}

func (p *pass) unpauseWorkers(ctx context.Context) error {
	err := inParallel(ctx, p.workers, func(ctx context.Context, h installedHost) error {
		return p.unpause(ctx, h.Name, nil)
	})
	if err != nil {
		return err
	}
	for _, h := range p.workers {
		p.report.handedOff(h.ID)
	}
	return nil
}

// releaseSpares gives each spare the values that only the config has, in the same write that unpauses it.
func (p *pass) releaseSpares(ctx context.Context) error {
	if releasing := p.report.progress.Releasing; releasing != nil {
		if err := releasing(); err != nil {
			return err
		}
	}
	err := inParallel(ctx, p.spares, func(ctx context.Context, h host.Host) error {
		found := p.existing[h.Name]
		if found.isInUse() {
			return nil
		}
		return p.unpause(ctx, h.Name, found.settings.missing(configSettings(h)))
	})
	if err != nil {
		return err
	}
	for _, h := range p.spares {
		p.report.handedOff(h.ID)
	}
	return nil
}

// unpause releases exactly the version that was read back and checked, or fails. It adds spec, which may be empty.
func (p *pass) unpause(ctx context.Context, name string, spec change) error {
	found, exists := p.existing[name]
	if !exists {
		return changedMeanwhile(hostKind, name)
	}
	if !found.paused && len(spec) == 0 {
		return nil
	}
	patch := change{"metadata": change{"resourceVersion": found.version, "annotations": removal(metal3.PausedAnnotation)}}
	if len(spec) > 0 {
		patch["spec"] = spec
	}
	_, err := p.client.patch(ctx, hostKind, name, patch)
	return err
}

// changedMeanwhile makes the hand-off start again, as the API server's own conflict does.
func changedMeanwhile(k kind, name string) error {
	conflict := apierrors.NewConflict(schema.GroupResource{}, name, errors.New("it changed meanwhile"))
	return failed("read back", k, name, conflict)
}

func notAsWritten(name string) error {
	return fmt.Errorf("BareMetalHost %s doesn't read back as it was written, so it stays paused: "+
		"the cluster's CRD or a webhook changes it", name)
}

func inParallel[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(requestsInFlight)
	for _, item := range items {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error { return do(groupCtx, item) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}
