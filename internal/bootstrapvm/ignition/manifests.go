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

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

// manifestPath matches the files that the bootstrap applies to the cluster.
var manifestPath = regexp.MustCompile(`^/opt/openshift/(openshift|manifests)/`)

// record is as much of a manifest as tells whether it is a control-plane host.
type record object

func (r record) spec() object { return object(r).child("spec") }

func (r record) name() string { return object(r).child("metadata").text("name") }

func (r record) isControlPlane(config *installconfig.Config) bool {
	if object(r).text("kind") != "BareMetalHost" {
		return false
	}
	labelled := object(r).child("metadata").child("labels").text("installer.openshift.io/role") == "control-plane"
	return labelled || r.spec().child("consumerRef").text("kind") == "Machine" ||
		slices.ContainsFunc(config.ControlPlane(), func(h host.Host) bool {
			return h.Name == r.name() || strings.EqualFold(h.BootMAC, strings.TrimSpace(r.spec().text("bootMACAddress")))
		})
}

// removeHostManifests takes out the control plane's BareMetalHosts: they have no status, so the
// cluster would install those hosts again. The workers' stay, with whatever the user put in them.
func (d document) removeHostManifests(config *installconfig.Config) (removed []string, err error) {
	d.section("storage").remove("files", func(file object) bool {
		if !manifestPath.MatchString(file.path()) {
			return false
		}
		names, fileErr := controlPlaneIn(file, config)
		if err = errors.Join(err, fileErr); len(names) > 0 {
			removed = append(removed, fmt.Sprintf("%s (BareMetalHost %s)", file.path(), strings.Join(names, ", ")))
		}
		return len(names) > 0
	})
	return removed, err
}

// controlPlaneIn fails if removing the file would lose more than these hosts' records.
func controlPlaneIn(file object, config *installconfig.Config) (names []string, err error) {
	text, err := content(file)
	if err != nil || !bytes.Contains(text, []byte("BareMetalHost")) {
		return nil, err
	}
	records, err := readRecords(text)
	if err != nil {
		return nil, fmt.Errorf("%s speaks of a BareMetalHost, and is not valid YAML; correct it, and create the Ignition configs again", file.path())
	}
	for _, r := range records {
		if !r.isControlPlane(config) {
			continue
		}
		if len(r.spec().child("raid"))+len(r.spec().child("firmware")) > 0 {
			return nil, fmt.Errorf("%s asks for RAID or firmware settings on %s, which metalstrap doesn't apply: "+
				"make them through the BMC, and take them out of the manifest", file.path(), r.name())
		}
		names = append(names, r.name())
	}
	if len(names) > 0 && len(names) < len(records) {
		return nil, fmt.Errorf("%s holds the BareMetalHost of %s, which the cluster would install again, among other records: "+
			"give it a file of its own", file.path(), strings.Join(names, ", "))
	}
	return names, nil
}

func readRecords(text []byte) (records []record, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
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
