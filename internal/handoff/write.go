package handoff

import (
	"context"
	"maps"
	"time"

	metal3 "github.com/metal3-io/baremetal-operator/apis/metal3.io/v1alpha1"

	"github.com/metalstrap/metalstrap/internal/host"
)

// writeSecrets gives each Secret our values, which may have been corrected since the installer read the config.
func (p *pass) writeSecrets(ctx context.Context) error {
	existing, err := readAll(ctx, p.client, secretKind, func(record *object) map[string]any {
		data, _ := record.Object["data"].(map[string]any)
		return data
	})
	if err != nil {
		return err
	}
	return inParallel(ctx, p.hosts(), func(ctx context.Context, h host.Host) error {
		for _, record := range secretRecords(h) {
			if err := p.writeSecret(ctx, record, existing); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p *pass) writeSecret(ctx context.Context, record *object, existing map[string]map[string]any) error {
	stored, exists := existing[record.GetName()]
	if !exists {
		_, err := p.client.create(ctx, record)
		return err
	}
	data, _ := record.Object["data"].(map[string]any)
	for key, value := range data {
		if stored[key] != value {
			_, err := p.client.patch(ctx, secretKind, record.GetName(), change{"data": data})
			return err
		}
	}
	return nil
}

// removeOutdated deletes records that can't be corrected, as the operator's webhook refuses a new MAC or BMC address.
func (p *pass) removeOutdated(ctx context.Context) error {
	for _, name := range p.outdated {
		if err := p.client.remove(ctx, hostKind, name, p.existing[name].version); err != nil {
			return err
		}
		delete(p.existing, name)
	}
	return nil
}

func (p *pass) writeHosts(ctx context.Context) error {
	if err := p.forEachInstalled(ctx, p.writeInstalled); err != nil {
		return err
	}
	return inParallel(ctx, p.spares, func(ctx context.Context, h host.Host) (err error) {
		if _, exists := p.existing[h.Name]; !exists {
			_, err = p.client.create(ctx, paused(p.spareRecord(h)))
		}
		return err
	})
}

// forEachInstalled takes the control plane first and in order, and then the workers, several at a time.
func (p *pass) forEachInstalled(ctx context.Context, do func(context.Context, installedHost) error) error {
	for _, h := range p.controlPlane {
		if err := do(ctx, h); err != nil {
			return err
		}
	}
	return inParallel(ctx, p.workers, do)
}

func (p *pass) writeInstalled(ctx context.Context, h installedHost) error {
	found := p.existing[h.Name]
	if found.isAdopted() || p.isComplete(h, found) && maps.Equal(found.settings, configSettings(h.Host)) {
		return nil
	}
	record, err := p.writeSpec(ctx, h)
	if err == nil && readHost(record).state == metal3.StateNone {
		record, err = p.writeStatus(ctx, h, record.GetResourceVersion())
	}
	if err == nil && !p.isComplete(h, readHost(record)) {
		return notAsWritten(h.Name)
	}
	return err
}

// isComplete reports whether a record is safe to unpause.
func (r *Records) isComplete(h installedHost, found existingHost) bool {
	return found.keepsDisk() && found.keepsRunning() && found.wanted.isOurs() &&
		found.labelled == h.IsControlPlane() && found.machine == h.machine && (found.detached || !r.detaches(h))
}

func (p *pass) writeSpec(ctx context.Context, h installedHost) (*object, error) {
	if found, exists := p.existing[h.Name]; exists {
		return p.client.patch(ctx, hostKind, h.Name, p.repair(h, found))
	}
	return p.client.create(ctx, paused(p.installedRecord(h)))
}

// writeStatus replaces the status of one version of a record. The operator believes it only if it has lastUpdated.
func (p *pass) writeStatus(ctx context.Context, h installedHost, version string) (*object, error) {
	record := paused(p.installedRecord(h))
	record.SetResourceVersion(version)
	status := maps.Clone(h.status)
	status["lastUpdated"] = time.Now().UTC().Format(time.RFC3339)
	record.Object["status"] = status
	return p.client.updateStatus(ctx, record)
}

// writeMachines creates the Machines of the installed hosts. Those that exist stay as they are.
func (p *pass) writeMachines(ctx context.Context) error {
	return p.forEachInstalled(ctx, func(ctx context.Context, h installedHost) (err error) {
		if _, exists := p.machines[h.machine]; !exists {
			_, err = p.client.create(ctx, p.machineRecord(h))
		}
		return err
	})
}

// writeMachineSet doesn't wait for the installer's MachineSet, because the bootstrap skips a record that exists.
func (p *pass) writeMachineSet(ctx context.Context) (err error) {
	switch set, exists := p.machineSets[p.machineSetName()]; {
	case !exists:
		_, err = p.client.create(ctx, p.machineSetRecord())
	case p.needsLowering(set):
		_, err = p.client.patch(ctx, machineSetKind, set.name, p.lowering(set))
	}
	return err
}

// writeProvisioning looks first, because even a create that must fail has to pass the webhooks.
func (p *pass) writeProvisioning(ctx context.Context) error {
	existing, err := readAll(ctx, p.client, provisioningKind, func(*object) bool { return true })
	if err == nil && !existing[p.provisioning.GetName()] {
		_, err = p.client.create(ctx, p.provisioning)
	}
	return err
}
