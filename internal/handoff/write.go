package handoff

import (
	"context"
	"fmt"
	"maps"
	"time"

	metal3 "github.com/metal3-io/baremetal-operator/apis/metal3.io/v1alpha1"

	"github.com/metalstrap/metalstrap/internal/host"
)

// writeSecrets gives each Secret our values, which may have been corrected since the installer read the config.
func (p *pass) writeSecrets(ctx context.Context) error {
	existing := map[string]map[string]any{}
	_, err := p.client.list(ctx, secretKind, func(record *object) {
		existing[record.GetName()], _ = record.Object["data"].(map[string]any)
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

func (p *pass) writeControlPlane(ctx context.Context) error {
	for _, h := range p.controlPlane {
		if found := p.existing[h.Name]; found.isAdopted() || p.isComplete(h, found) {
			continue
		}
		record, err := p.writeSpec(ctx, h)
		if err == nil && readHost(record).state == metal3.StateNone {
			record, err = p.writeStatus(ctx, h, record.GetResourceVersion())
		}
		if err != nil {
			return err
		}
		if !p.isComplete(h, readHost(record)) {
			return fmt.Errorf("BareMetalHost %s doesn't read back as it was written, so it stays paused: the cluster's CRD or a webhook changes it", h.Name)
		}
	}
	return nil
}

// isComplete reports whether a record is safe to unpause.
func (r *Records) isComplete(h installedHost, found existingHost) bool {
	return found.keepsDisk() && found.keepsRunning() && found.wanted.isOurs() &&
		found.labelled && found.machine == h.machine && (found.detached || !r.detached)
}

func (p *pass) writeSpec(ctx context.Context, h installedHost) (*object, error) {
	if found, exists := p.existing[h.Name]; exists {
		return p.client.patch(ctx, hostKind, h.Name, p.repair(h, found))
	}
	return p.client.create(ctx, p.controlPlaneRecord(h, byAPI))
}

// writeStatus replaces the status of one version of a record. The operator believes a status only if it has lastUpdated.
func (p *pass) writeStatus(ctx context.Context, h installedHost, version string) (*object, error) {
	record := p.controlPlaneRecord(h, byAPI)
	record.SetResourceVersion(version)
	status := maps.Clone(h.status)
	status["lastUpdated"] = time.Now().UTC().Format(time.RFC3339)
	record.Object["status"] = status
	return p.client.updateStatus(ctx, record)
}

func (p *pass) writeWorkers(ctx context.Context) error {
	return inParallel(ctx, p.workers, func(ctx context.Context, h host.Host) (err error) {
		if _, exists := p.existing[h.Name]; !exists {
			_, err = p.client.create(ctx, workerRecord(h, byAPI))
		}
		return err
	})
}

// writeMachines creates the Machines, the MachineSet and the Provisioning record. Those that exist stay as they are.
func (p *pass) writeMachines(ctx context.Context) error {
	for _, h := range p.controlPlane {
		if _, exists := p.machines[h.machine]; !exists {
			if _, err := p.client.create(ctx, p.machineRecord(h)); err != nil {
				return err
			}
		}
	}
	for _, record := range []*object{p.machineSet, p.provisioning} {
		if err := p.createIfAbsent(ctx, record); err != nil {
			return err
		}
	}
	return nil
}

// createIfAbsent looks first, because even a create that must fail has to pass the webhooks.
func (p *pass) createIfAbsent(ctx context.Context, record *object) error {
	exists := false
	_, err := p.client.list(ctx, kind(record.GetKind()), func(found *object) { exists = exists || found.GetName() == record.GetName() })
	if err == nil && !exists {
		_, err = p.client.create(ctx, record)
	}
	return err
}
