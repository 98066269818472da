package bmc

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
)

// system is a Redfish ComputerSystem.
type system struct {
	resource
	Type                                         string `json:"@odata.type"`
	Manufacturer, Model, SerialNumber, SKU, UUID string
	PowerState                                   string
	Status                                       status
	Boot                                         *bootSettings
	BootProgress                                 struct{ LastState, OemLastState string }
	ProcessorSummary                             struct {
		Count, LogicalProcessorCount int
		Model                        string
	}
	MemorySummary struct{ TotalSystemMemoryGiB float64 }
	Actions       struct {
		Reset action `json:"#ComputerSystem.Reset"`
	}
	// Settings is where some BMCs take changes, in place of the system itself.
	Settings struct{ SettingsObject link } `json:"@Redfish.Settings"`

	EthernetInterfaces, NetworkInterfaces link
	Storage, SimpleStorage                link
	Processors, SecureBoot, VirtualMedia  link
	Links                                 struct{ ManagedBy, Chassis []link }
	Oem                                   struct {
		Hpe struct {
			PostState string
			Links     struct{ NetworkAdapters, SmartStorage link }
		}
	}
}

type bootSettings struct {
	Mode           string   `json:"BootSourceOverrideMode,omitempty"`
	Override       string   `json:"BootSourceOverrideEnabled,omitempty"`
	Target         string   `json:"BootSourceOverrideTarget,omitempty"`
	AllowedModes   []string `json:"BootSourceOverrideMode@Redfish.AllowableValues,omitempty"`
	AllowedTargets []string `json:"BootSourceOverrideTarget@Redfish.AllowableValues,omitempty"`
}

type status struct{ State, Health, HealthRollup string }

type action struct{ Target string }

// isControllable tells a server from a system that is only a part of one, such as a GPU board.
func (s system) isControllable() bool { return s.Boot != nil && s.Actions.Reset.Target != "" }

func (s system) bootProgress() string {
	state := s.BootProgress.LastState
	if state == "OEM" {
		state = s.BootProgress.OemLastState
	}
	if state == "None" {
		state = ""
	}
	return meaningful(cmp.Or(state, s.Oem.Hpe.PostState))
}

// findSystem returns the system at the address's path, or the BMC's only one. It is read once for each call.
func (r *redfish) findSystem(ctx context.Context) (system, error) {
	if r.system != nil {
		return *r.system, nil
	}
	path := r.access.Address.SystemPath
	if path != "" {
		found, err := r.readSystem(ctx, path)
		isSystem := strings.HasPrefix(found.Type, "#ComputerSystem.") || found.Type == "" && found.PowerState != ""
		switch {
		case err == nil && isSystem:
			r.system = &found
			return found, nil
		case err != nil && !hasCause(err, BadAnswer):
			return system{}, err
		}
		return system{}, r.explainPath(ctx, path, err)
	}
	paths, err := r.systemPaths(ctx)
	if err != nil {
		return system{}, err
	}
	if len(paths) > 1 {
		return system{}, failed(SystemPath, "the BMC has %d systems; %s", len(paths), r.offerServers(ctx, paths))
	}
	found, err := r.readSystem(ctx, paths[0].Path)
	if err == nil {
		r.system = &found
	}
	return found, err
}

func (r *redfish) readSystem(ctx context.Context, path string) (system, error) {
	var found system
	err := r.get(ctx, path, &found)
	found.Path = path
	return found, err
}

// explainPath says why a path gave no system. Only a path that the BMC doesn't list is the user's mistake.
func (r *redfish) explainPath(ctx context.Context, path string, readErr error) error {
	paths, err := r.systemPaths(ctx)
	switch {
	case err != nil:
		return err
	case !slices.ContainsFunc(paths, func(listed link) bool { return samePath(listed.Path, path) }):
		if readErr == nil || hasStatus(readErr, 0, http.StatusBadRequest, http.StatusNotFound) {
			return failed(SystemPath, "%s is not a system of this BMC; %s", path, r.offerServers(ctx, paths))
		}
	case readErr == nil, hasStatus(readErr, http.StatusNotFound):
		return failed(BadAnswer, "the BMC lists %s, but doesn't describe it; it may be starting, else restart it", path)
	}
	return readErr
}

func (r *redfish) systemPaths(ctx context.Context) ([]link, error) {
	paths, err := r.list(ctx, link{serviceRoot + "Systems"})
	if err == nil && len(paths) == 0 {
		err = failed(BadAnswer, "the BMC lists no system; it may still be starting, or manage only a chassis")
	}
	return paths, err
}

// offerServers says which paths bmc.address can end with. It leaves out those that are known not to be servers.
func (r *redfish) offerServers(ctx context.Context, paths []link) string {
	const most = 16
	paths = paths[:min(len(paths), most)]
	// A system that can't be read stays on offer.
	systems, _ := getAll[system](ctx, r, paths)
	var offered []string
	for _, at := range paths {
		if !slices.ContainsFunc(systems, func(s system) bool { return s.Path == at.Path && !s.isControllable() }) {
			offered = append(offered, printable(at.Path))
		}
	}
	if len(offered) == 0 {
		return "this BMC has no system that it can boot, so use the server's own BMC, or the scheme ipmi"
	}
	return "end bmc.address with one of: " + strings.Join(offered, ", ")
}
