package preflight

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/google/uuid"
)

type system struct {
	Type                                  string `json:"@odata.type"`
	UUID, Manufacturer, Model, PowerState string
	Boot                                  struct {
		Mode         string   `json:"BootSourceOverrideMode"`
		AllowedModes []string `json:"BootSourceOverrideMode@Redfish.AllowableValues"`
	}
	EthernetInterfaces, SecureBoot, VirtualMedia link
	Links                                        struct{ ManagedBy []link }
}

type manager struct {
	DateTime     string
	VirtualMedia link
}

func (v *visit) readRedfish(ctx context.Context) error {
	return v.withRedfish(ctx, func(r redfish) error {
		s, err := r.findSystem()
		if err != nil {
			return err
		}
		v.report.SystemID = realUUID(s.UUID)
		v.report.PoweredOn = s.PowerState == "On" || s.PowerState == "PoweringOn"
		v.okf("Redfish answers: %s, power %s", cmp.Or(strings.TrimSpace(s.Manufacturer+" "+s.Model), "a server"), strings.ToLower(cmp.Or(s.PowerState, "unknown")))
		r.checkSystem(s)
		return nil
	})
}

// findSystem returns the system at the address's path, or the BMC's only one.
func (r redfish) findSystem() (system, error) {
	var s system
	path := r.host.BMC.Address.SystemPath
	if path != "" {
		err := r.get(path, &s)
		if err == nil && (strings.HasPrefix(s.Type, "#ComputerSystem.") || s.Type == "" && s.PowerState != "") {
			return s, nil
		}
		if f, ok := errors.AsType[*failure](err); err != nil && (!ok || f.cause != SystemPath) {
			return s, err
		}
	}
	var systems collection
	if err := r.get(serviceRoot+"Systems", &systems); err != nil {
		return s, err
	}
	var paths []string
	for _, member := range systems.Members {
		paths = append(paths, member.Path)
	}
	switch {
	case len(paths) == 0:
		return s, failed(BadAnswer, "the BMC lists no system; it may still be starting, or manage only a chassis")
	case path != "":
		return s, failed(SystemPath, "%s is not a system of this BMC; end bmc.address with one of: %s", path, some(paths))
	case len(paths) > 1:
		return s, failed(SystemPath, "the BMC has %d systems; end bmc.address with one of: %s", len(paths), some(paths))
	}
	err := r.get(paths[0], &s)
	return s, err
}

// some lists the start of what may be a long list.
func some(items []string) string {
	const most = 16
	if len(items) > most {
		items = append(slices.Clone(items[:most]), "...")
	}
	return strings.Join(items, ", ")
}

// realUUID leaves out the values that makers ship on every board.
func realUUID(text string) string {
	id, err := uuid.Parse(text)
	placeholders := []string{uuid.Nil.String(), uuid.Max.String(), "03000200-0400-0500-0006-000700080009", "00020003-0004-0005-0006-000700080009"}
	if err != nil || slices.Contains(placeholders, id.String()) {
		return ""
	}
	return id.String()
}
