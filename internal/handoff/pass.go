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

// pass is one try at the whole hand-off. It looks before each write, so it picks up wherever the last one ended.
type pass struct {
	*Records
	client *client
	report *reporter

	existing map[string]existingHost
	machines map[string]existingMachine
}

func (p *pass) run(ctx context.Context) error {
	for _, step := range []func(context.Context) error{
		// First, because a missing Secret may be all that keeps the operator from acting on a harmful record.
		p.survey,
		p.writeSecrets,
		p.writeControlPlane,
		p.writeWorkers,
		// After the hosts, because a Machine that finds no host of its own claims another.
		p.writeMachines,
		p.survey,
		p.unpauseControlPlane,
		p.unpauseWorkers,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// survey reads the hosts and Machines, pauses whatever is harmful, and stops at what it can't put right.
func (p *pass) survey(ctx context.Context) (err error) {
	if p.existing, err = p.client.listHosts(ctx); err != nil {
		return err
	}
	// The hosts are made safe without waiting for the Machine CRD.
	if err := p.enforce(ctx, p.judgeHosts(p.existing)); err != nil {
		return err
	}
	if p.machines, err = p.client.listMachines(ctx); err != nil {
		return err
	}
	return p.enforce(ctx, p.judgeMachines(p.existing, p.machines))
}

func (p *pass) enforce(ctx context.Context, v verdict) error {
	var failures []error
	for _, name := range v.pause {
		failures = append(failures, p.pause(ctx, p.existing[name]))
	}
	if err := errors.Join(failures...); err != nil || len(v.obstacles) == 0 {
		return err
	}
	if more := len(v.obstacles) - obstaclesShown; more > 0 {
		v.obstacles = append(v.obstacles[:obstaclesShown], fmt.Sprintf("and %d more", more))
	}
	return errors.New(strings.Join(v.obstacles, "\n"))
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
	paused := readHost(record)
	p.existing[found.name] = paused
	if paused.state != found.state || paused.installed != found.installed || paused.bootMAC != found.bootMAC || paused.deleting != found.deleting {
		return changedMeanwhile(found.name)
	}
	return nil
}

func (p *pass) unpauseControlPlane(ctx context.Context) error {
	for _, h := range p.controlPlane {
		if found := p.existing[h.Name]; !found.isAdopted() && !p.isComplete(h, found) {
			return changedMeanwhile(h.Name)
		}
	}
	for _, h := range p.controlPlane {
		if err := p.unpause(ctx, h.Host); err != nil {
			return err
		}
		p.report.handedOff(h.ID)
	}
	return nil
}

func (p *pass) unpauseWorkers(ctx context.Context) error {
	if err := inParallel(ctx, p.workers, p.unpause); err != nil {
		return err
	}
	for _, h := range p.workers {
		p.report.handedOff(h.ID)
	}
	return nil
}

// unpause releases exactly the version that was read back and judged, or fails.
func (p *pass) unpause(ctx context.Context, h host.Host) error {
	found, exists := p.existing[h.Name]
	if !exists {
		return changedMeanwhile(h.Name)
	}
	if !found.paused {
		return nil
	}
	_, err := p.client.patch(ctx, hostKind, h.Name, change{
		"metadata": change{"resourceVersion": found.version, "annotations": change{metal3.PausedAnnotation: nil}},
	})
	return err
}

// changedMeanwhile makes the hand-off start again, as the API server's own conflict does.
func changedMeanwhile(name string) error {
	return failed("read back", hostKind, name, apierrors.NewConflict(schema.GroupResource{}, name, errors.New("it changed meanwhile")))
}

func inParallel(ctx context.Context, hosts []host.Host, do func(context.Context, host.Host) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(requestsInFlight)
	for _, h := range hosts {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error { return do(groupCtx, h) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}
