package usecase

import (
	"fmt"
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

// Validation is every mistake that can be found offline, and what an install would do.
type Validation struct {
	Valid    bool                   `json:"valid"`
	Problems installconfig.Problems `json:"problems"`
	Hosts    []PlannedHost          `json:"hosts"`
}

// PlannedHost is what an install would do to one host.
type PlannedHost struct {
	Name    string    `json:"name"`
	Role    host.Role `json:"role"`
	BootMAC string    `json:"bootMACAddress"`
	Machine string    `json:"machine"`
	// Disk is what will be overwritten, and empty for a host that we don't write to.
	Disk string `json:"disk,omitempty"`
	// WipeAllDisks means that the partition tables of all its other disks are erased too.
	WipeAllDisks bool `json:"wipeAllDisks,omitempty"`
	// Wipe names the other disks whose signatures are cleared.
	Wipe []string `json:"wipe,omitempty"`
	// LeftBecause says why a worker is left to the cluster although the workers are to be installed.
	LeftBecause string `json:"leftBecause,omitempty"`
	// Installed means that the journal has the host as finished, so that it is left alone.
	Installed bool `json:"installed,omitempty"`
	// Uncertain means that its install may have finished, and that nothing is written until the user decides.
	Uncertain bool `json:"uncertain,omitempty"`
}

// Plan says it in words.
func (h PlannedHost) Plan() string {
	switch {
	case h.Installed:
		return "installed already; left alone"
	case h.Uncertain:
		return "may already be installed; left alone until you say, with 'metalstrap retry'"
	case h.LeftBecause != "":
		return "left to the cluster: " + h.LeftBecause
	case h.Disk == "":
		return "left to the cluster, which may overwrite it"
	case h.WipeAllDisks:
		return "WIPE EVERY DISK, and overwrite " + h.Disk
	case len(h.Wipe) > 0:
		return "WIPE " + strings.Join(h.Wipe, ", ") + ", and overwrite " + h.Disk
	default:
		return "overwrite " + h.Disk
	}
}

// Validate checks an install directory and its journal offline, and predicts what Serve would do.
// It loads the directory itself, so that it can report on one that is not valid. The error says only that it isn't.
func Validate(dir, configPath string, request Request) (Validation, error) {
	result := Validation{Problems: installconfig.Problems{}, Hosts: []PlannedHost{}}
	directory, err := installconfig.Load(dir, configPath, request.LoadOptions()...)
	if err != nil {
		result.Problems = append(result.Problems, problemOf(err))
		return result, badInput("no config to check")
	}
	request.Directory = directory
	g := guard{Request: request, config: directory.Config}
	result.Problems = append(result.Problems, directory.Problems...)
	failure := badInput("%s is not valid", directory.ConfigPath)
	if !result.Problems.HasErrors() {
		failure = badInput("the install directory %s is not ready", dir)
		if err := g.predict(); err != nil {
			result.Problems = append(result.Problems, problemOf(err))
		}
	}
	result.Problems = append(result.Problems, g.checkDirectory()...)
	result.Hosts, result.Valid = g.plan(), !result.Problems.HasErrors()
	if !result.Valid {
		return result, failure
	}
	return result, nil
}

func problemOf(err error) installconfig.Problem {
	problem := installconfig.Problem{Severity: installconfig.Error, Cause: causeOf(err), Message: err.Error()}
	if problem.Cause == AlreadyManaged {
		problem.Severity = installconfig.Warning
	}
	return problem
}

func (g *guard) plan() []PlannedHost {
	plan := []PlannedHost{}
	for _, h := range g.config.Hosts {
		entry, _ := g.state.Find(h)
		planned := PlannedHost{
			Name: h.Name, Role: h.Role, BootMAC: h.BootMAC, Machine: h.MachineName(g.Directory.InfraID),
			Installed: entry.Finished(), Uncertain: entry.Uncertain,
		}
		switch {
		case planned.Installed, planned.Uncertain:
		case h.Install && (entry.Left == "" || !g.state.IronicStopped):
			planned.Disk, planned.WipeAllDisks = plannedDisk(h), g.Policy.WipeAllDisks
			planned.Wipe = slices.Concat(g.Policy.WipesOf(h.Name), entry.Wipes)
		case !g.Workers:
		case g.state.IronicStopped:
			planned.LeftBecause = "the hand-off has begun"
		case h.Architecture != g.config.Architecture:
			planned.LeftBecause = "it is " + h.Architecture + ", and the images are " + g.config.Architecture
		default:
			planned.LeftBecause = "it is a spare, beyond the pool's replicas"
		}
		plan = append(plan, planned)
	}
	return plan
}

func plannedDisk(h host.Host) string {
	switch {
	case h.DiskHints().IsEmpty():
		return "its only disk (with several, the host is blocked)"
	case h.Hints == nil:
		return fmt.Sprintf("%s (from hardwareProfile %s)", h.DiskHints(), h.HardwareProfile)
	default:
		return h.DiskHints().String()
	}
}
