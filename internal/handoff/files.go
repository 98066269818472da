package handoff

import (
	"fmt"
	"os"
	"path/filepath"

	"sigs.k8s.io/yaml"

	"github.com/metalstrap/metalstrap/internal/secret"
)

// WriteFiles writes the records to dir, for `kubectl apply -f dir`. Each file is replaced whole, with mode 0600.
func (r *Records) WriteFiles(dir string) error {
	var secrets, pausedWorkers, hosts, machines []*object
	for _, h := range r.hosts() {
		secrets = append(secrets, secretRecords(h)...)
	}
	for _, h := range r.installed() {
		record := r.installedRecord(h)
		// kubectl can't write a status and read it back, so this guards the disk should the annotation be lost.
		// It can never be cleared, so the API route does without.
		record.Object["spec"].(map[string]any)["externallyProvisioned"] = true
		hosts = append(hosts, record)
		machines = append(machines, r.machineRecord(h))
	}
	for _, h := range r.spares {
		hosts = append(hosts, r.spareRecord(h))
	}
	// kubectl removes only an annotation that it has applied itself, so this is how the installer's pause ends.
	for _, record := range hosts[len(r.controlPlane):] {
		pausedWorkers = append(pausedWorkers, paused(record))
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("write the hand-off records: %w", err)
	}
	// kubectl takes the files in the order of their names. The MachineSet is lowered before a spare is unpaused,
	// and a Machine that came before its host would claim another.
	for _, file := range []struct {
		name    string
		records []*object
	}{
		{"10-secrets.yaml", secrets},
		{"15-workers.yaml", append(pausedWorkers, r.machineSetRecord())},
		{"20-hosts.yaml", hosts},
		{"30-machines.yaml", machines},
		{"40-provisioning.yaml", []*object{r.provisioning}},
	} {
		if err := writeFile(filepath.Join(dir, file.name), file.records); err != nil {
			return fmt.Errorf("write the hand-off records to %s: %w", file.name, err)
		}
	}
	return nil
}

func writeFile(path string, records []*object) error {
	var documents []byte
	for _, record := range records {
		document, err := yaml.Marshal(record.Object)
		if err != nil {
			return err
		}
		documents = fmt.Appendf(documents, "---\n%s", document)
	}
	return secret.WriteFile(path, documents)
}
