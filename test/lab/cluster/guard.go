package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"
)

// IsPaused reports whether the operator would leave the host alone.
func IsPaused(host Record) bool {
	_, paused := host.GetAnnotations()["baremetalhost.metal3.io/paused"]
	return paused
}

// IsInstalled reports whether the host is labelled, or shaped, as one whose server is installed.
func IsInstalled(host Record) bool {
	return host.GetLabels()["installer.openshift.io/role"] == "control-plane" || Text(host, "spec", "customDeploy") != ""
}

// Harm says what baremetal-operator would do to a running, installed server that has this record, or "" for nothing.
// It doesn't trust the status annotation, which the operator may drop.
func Harm(host Record) string {
	if IsPaused(host) {
		return ""
	}
	if harm := harmToDisk(host); harm != "" {
		return harm
	}
	if Text(host, "spec", "online") != "true" {
		return "power off"
	}
	for key := range host.GetAnnotations() {
		if strings.HasPrefix(key, "reboot.metal3.io") {
			return "reboot"
		}
	}
	return ""
}

func harmToDisk(host Record) string {
	differs := func(path ...string) bool {
		was := Text(host, append([]string{"status", "provisioning"}, path...)...)
		return was != "" && was != Text(host, append([]string{"spec"}, path...)...)
	}
	external := Text(host, "spec", "externallyProvisioned") == "true"
	switch state := Text(host, "status", "provisioning", "state"); {
	case host.GetDeletionTimestamp() != nil:
		return "wipe"
	case state == "provisioned" && Text(host, "status", "lastUpdated") != "":
		unwanted := Text(host, "spec", "customDeploy", "method")+Text(host, "spec", "image", "url") == ""
		if unwanted || differs("customDeploy", "method") || differs("image", "url") {
			return "wipe"
		}
		return ""
	case external && (state == "" || state == "registering" || state == "externally provisioned"):
		return ""
	default:
		return "reinstall"
	}
}

// Guard checks every version of every host that is written while it runs.
type Guard struct {
	watch  *HostWatch
	faults []error
}

// Guard finds fault with an installed host that is unpaused in a shape that would harm its server,
// and with any host that is unpaused while ironicAddress (a loopback host:port, or "") accepts connections.
func (c *Cluster) Guard(ctx context.Context, ironicAddress string) (*Guard, error) {
	g := &Guard{}
	var err error
	g.watch, err = c.WatchHosts(ctx, func(host Record) {
		version := host.GetName() + " at version " + host.GetResourceVersion()
		if ironicAddress != "" && !IsPaused(host) && isOpen(ironicAddress) {
			g.faults = append(g.faults, fmt.Errorf("%s was unpaused while %s was open", version, ironicAddress))
		}
		if harm := Harm(host); harm != "" && IsInstalled(host) {
			g.faults = append(g.faults, fmt.Errorf("the operator would %s %s", harm, version))
		}
	})
	return g, err
}

// Stop checks the versions still on their way, and returns every fault found.
func (g *Guard) Stop() error {
	err := g.watch.Stop()
	return errors.Join(append(g.faults, err)...)
}

func isOpen(address string) bool {
	conn, err := net.DialTimeout("tcp", address, time.Minute)
	if err != nil {
		return false
	}
	_ = conn.Close()
	return true
}
