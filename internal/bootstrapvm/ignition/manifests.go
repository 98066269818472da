package ignition

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/metalstrap/metalstrap/internal/handoff"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

// manifestPath matches the files that the bootstrap applies to the cluster.
var manifestPath = regexp.MustCompile(`^/opt/openshift/(openshift|manifests)/`)

// record is one Kubernetes object in a manifest.
type record object

func (r record) kind() string { return object(r).text("kind") }

func (r record) spec() object { return object(r).child("spec") }

func (r record) name() string { return object(r).child("metadata").text("name") }

// isInstalledHost reports whether the record is a BareMetalHost for a server that metalstrap installs.
func (r record) isInstalledHost(config *installconfig.Config) bool {
	if r.kind() != "BareMetalHost" {
		return false
	}
	labelled := object(r).child("metadata").child("labels").text("installer.openshift.io/role") == "control-plane"
	bootMAC := strings.TrimSpace(r.spec().text("bootMACAddress"))
	return labelled || r.spec().child("consumerRef").text("kind") == "Machine" ||
		slices.ContainsFunc(config.Hosts, func(h host.Host) bool {
			return h.Install && (h.Name == r.name() || bootMAC != "" && strings.EqualFold(h.BootMAC, bootMAC))
		})
}

// removeHostManifests takes out the BareMetalHosts of the hosts that metalstrap installs: they have no status, so the
// cluster would install those hosts again. The spares' stay, with whatever the user put in them, and the hand-off
// compares them with the config before it unpauses them.
func (d document) removeHostManifests(config *installconfig.Config) (removed []string, err error) {
	d.section("storage").remove("files", func(file object) bool {
		if !manifestPath.MatchString(file.path()) {
			return false
		}
		names, fileErr := installedHostsIn(file, config)
		err = errors.Join(err, fileErr)
		if len(names) > 0 {
			removed = append(removed, fmt.Sprintf("%s (BareMetalHost %s)", file.path(), strings.Join(names, ", ")))
		}
		return len(names) > 0
	})
	return removed, err
}

// installedHostsIn fails if removing the file would lose more than these hosts' records,
// or if the file has a MachineSet that would take an installed worker.
func installedHostsIn(file object, config *installconfig.Config) (names []string, err error) {
	workers := slices.ContainsFunc(config.Hosts, func(h host.Host) bool { return h.Install && !h.IsControlPlane() })
	text, err := content(file)
	if err != nil {
		return nil, err
	}
	mayMatter := bytes.Contains(text, []byte("BareMetalHost")) || workers && bytes.Contains(text, []byte("MachineSet"))
	if !mayMatter {
		return nil, nil
	}
	records, err := readRecords(text)
	if err != nil {
		return nil, fmt.Errorf("%s speaks of a BareMetalHost or a MachineSet, and is not valid YAML; "+
			"correct it, and create the Ignition configs again", file.path())
	}
	for _, r := range records {
		if workers && r.kind() == "MachineSet" {
			if err := handoff.CheckMachineSet(r); err != nil {
				return nil, fmt.Errorf("%s: %w", file.path(), err)
			}
		}
		if !r.isInstalledHost(config) {
			continue
		}
		if len(r.spec().child("raid"))+len(r.spec().child("firmware")) > 0 {
			return nil, fmt.Errorf("%s asks for RAID or firmware settings on %s, which metalstrap doesn't apply: "+
				"make them through the BMC, and take them out of the manifest", file.path(), r.name())
		}
		names = append(names, r.name())
	}
	if len(names) > 0 && len(names) < len(records) {
		return nil, fmt.Errorf("%s holds the BareMetalHost of %s, which the cluster would install again, "+
			"among other records: give it a file of its own", file.path(), strings.Join(names, ", "))
	}
	return names, nil
}

func readRecords(text []byte) (records []record, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var manifest map[string]any
		if err := decoder.Decode(&manifest); errors.Is(err, io.EOF) {
			return records, nil
		} else if err != nil {
			return nil, err
		}
		for _, item := range object(manifest).list("items") {
			records = append(records, record(item))
		}
		if len(manifest) > 0 && manifest["items"] == nil {
			records = append(records, manifest)
		}
	}
}
