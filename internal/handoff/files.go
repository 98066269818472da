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
	var secrets, hosts, machines []*object
	for _, h := range r.hosts() {
		secrets = append(secrets, secretRecords(h)...)
	}
	for _, h := range r.controlPlane {
		hosts = append(hosts, r.controlPlaneRecord(h, byFile))
		machines = append(machines, r.machineRecord(h))
	}
	for _, h := range r.workers {
		hosts = append(hosts, workerRecord(h, byFile))
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("write the hand-off records: %w", err)
	}
	// kubectl goes by name. A Machine that came before its host would claim another.
	for _, file := range []struct {
		name    string
		records []*object
	}{
		{"10-secrets.yaml", secrets},
		{"20-hosts.yaml", hosts},
		{"30-machines.yaml", append(machines, r.machineSet)},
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
