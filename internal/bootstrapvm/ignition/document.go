package ignition

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config"

	"github.com/metalstrap/metalstrap/internal/bootstrapign"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

// defaultVersion is the spec that openshift-install writes.
const defaultVersion = "3.2.0"

// document is a config as plain JSON. Ignition's own types would change its spec version.
type document struct{ root object }

type object map[string]any

func (o object) text(key string) string {
	text, _ := o[key].(string)
	return text
}

func (o object) child(key string) object {
	child, _ := o[key].(map[string]any)
	return child
}

func (o object) list(key string) (list []object) {
	items, _ := o[key].([]any)
	for _, item := range items {
		if entry, ok := item.(map[string]any); ok {
			list = append(list, entry)
		}
	}
	return list
}

func (o object) add(key string, entry map[string]any) {
	items, _ := o[key].([]any)
	o[key] = append(items, entry)
}

func (o object) remove(key string, unwanted func(object) bool) {
	if items, ok := o[key].([]any); ok {
		o[key] = slices.DeleteFunc(items, func(item any) bool {
			entry, ok := item.(map[string]any)
			return ok && unwanted(entry)
		})
	}
}

func (o object) path() string { return path.Clean(o.text("path")) }

func (d document) section(name string) object {
	if d.root.child(name) == nil {
		d.root[name] = map[string]any{}
	}
	return d.root.child(name)
}

func (d document) files() []object { return d.root.child("storage").list("files") }

func (d document) units() []object { return d.root.child("systemd").list("units") }

// file and unit are nil if there is none.
func (d document) file(name string) object {
	return find(d.files(), func(file object) bool { return file.path() == name })
}

func (d document) unit(name string) object {
	return find(d.units(), func(unit object) bool { return unit.text("name") == name })
}

func find(list []object, matches func(object) bool) object {
	if i := slices.IndexFunc(list, matches); i >= 0 {
		return list[i]
	}
	return nil
}

func readBase(directory *installconfig.Directory) (document, error) {
	if directory.BootstrapIgnition == "" {
		return document{object{"ignition": map[string]any{"version": defaultVersion}}}, nil
	}
	const restore = "restore the file that openshift-install wrote"
	text, err := bootstrapign.Read(directory.BootstrapIgnition)
	if err != nil {
		return document{}, fmt.Errorf("%s: %w; %s", directory.BootstrapIgnition, err, restore)
	}
	doc, err := parse(text)
	if err != nil {
		return document{}, fmt.Errorf("%s %w; %s", directory.BootstrapIgnition, err, restore)
	}
	return doc, nil
}

// parse never quotes the text in its errors.
func parse(text []byte) (doc document, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&doc.root) != nil || doc.root.child("ignition") == nil {
		return doc, errors.New("is not an Ignition config")
	}
	references := doc.root.child("ignition").child("config")
	if len(references.list("merge")) > 0 || references.child("replace").text("source") != "" {
		return doc, errors.New("points to another config, in which a second provisioning stack could hide")
	}
	doc.section("storage").remove("files", func(file object) bool { return file.path() == BinaryPath })
	return doc, doc.validate()
}

func (d document) validate() error {
	text, err := json.Marshal(d.root)
	if err != nil {
		return err
	}
	_, report, err := config.Parse(text)
	if err == nil {
		return nil
	}
	var places []string
	for _, entry := range report.Entries {
		if entry.Kind.IsFatal() && entry.Context.Len() > 0 {
			places = append(places, " at "+entry.Context.String())
		}
	}
	return fmt.Errorf("is not valid Ignition of spec 3 (%w%s)", err, strings.Join(places, " and"))
}
