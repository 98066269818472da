package lab

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	probeFolder    = "/etc/metalstrap/"
	gatewayAddress = "192.0.2.1"
	gatewayMAC     = "52:54:00:ee:ee:01"
	// OtherMachineMAC is the MAC of the machine at Faults.OtherMachineAt.
	OtherMachineMAC = "52:54:00:ee:ee:02"
)

// probe stands in for the live system's probe.sh and wipe.sh. It sends what their programs would print.
type probe struct {
	*live
	url    string
	daemon *http.Client
	plan   struct{ StaticAddresses, Names, Endpoints, Ping []string }

	bootID    string
	sequence  int
	wiped     []string
	wipeError string
	peers     []string
}

type probeRequest struct {
	BootID   string
	Sequence int
	Ping     []string
	Wipe     []struct {
		Name, SerialNumber, WWN string
		SizeBytes               int64
	}
}

// startProbe runs the probe's units, if the Ignition has them. The first ends before the agent starts.
func (l *live) startProbe(ctx context.Context) error {
	if !l.system.runs("probe.sh report") || l.server.Faults().NoProbeReport {
		return nil
	}
	curl := settings(strings.Split(strings.ReplaceAll(l.system.files[probeFolder+"probe.curlrc"], `"`, ""), "\n"))
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(l.system.files[curl["cacert"]]))
	p := &probe{live: l, url: curl["url"], bootID: rand.Text()}
	p.daemon = l.client(&tls.Config{RootCAs: trusted, Time: l.now})
	p.daemon.Timeout = 30 * time.Second
	if err := json.Unmarshal([]byte(l.system.files[probeFolder+"probe.json"]), &p.plan); err != nil {
		return fmt.Errorf("probe.json: %w", err)
	}
	posted := p.post(ctx)
	if l.system.runs("probe.sh follow") {
		go p.follow(ctx, posted)
	}
	return nil
}

func (p *probe) follow(ctx context.Context, posted bool) {
	if !posted {
		p.post(ctx)
	}
	for pause(ctx, max(p.shorten(3*time.Second), 500*time.Millisecond)) {
		text, err := p.call(ctx, http.MethodGet, nil)
		if err != nil || len(text) == 0 {
			continue
		}
		var request probeRequest
		if json.Unmarshal(text, &request) == nil && request.BootID == p.bootID && request.Sequence == p.sequence {
			p.sequence++
			p.peers, p.wipeError = request.Ping, ""
			if err := p.wipe(ctx, request); err != nil {
				p.wipeError = err.Error()
			}
		}
		p.post(ctx)
	}
}

func (p *probe) wipe(ctx context.Context, request probeRequest) error {
	var paths []device
	for _, target := range request.Wipe {
		i := slices.IndexFunc(p.disks, func(d device) bool {
			return d.Name == target.Name && d.Size == target.SizeBytes &&
				d.Serial == target.SerialNumber && d.fullWWN() == target.WWN
		})
		switch {
		case p.system.files[probeFolder+"wipe.sh"] == "":
			return errors.New("wipe.sh: No such file or directory")
		case i < 0:
			return fmt.Errorf("%s is no longer the disk that was reported, so nothing was wiped", target.Name)
		case p.disks[i].busy || p.server.Faults().RefusesWipe:
			return fmt.Errorf("wipefs: error: %s: probing initialization failed: Device or resource busy", target.Name)
		}
		paths = append(paths, p.disks[i])
	}
	for i, path := range paths {
		// By a second path there is nothing left to write.
		if !slices.ContainsFunc(paths[:i], func(d device) bool { return d.index == path.index }) {
			p.server.whilePowered(ctx, func(h *History) { h.write(DiskWrite{Disk: path.index, Kind: Wipe}) })
		}
		p.wiped = append(p.wiped, path.Name)
	}
	return nil
}

func (p *probe) post(ctx context.Context) bool {
	report := object{
		"bootID": p.bootID, "sequence": p.sequence, "time": p.now().Unix(), "wiped": p.wiped, "wipeError": p.wipeError,
	}
	p.findDisks(report)
	p.findNetwork(report)
	text, err := json.Marshal(report)
	if err == nil {
		_, err = p.call(ctx, http.MethodPost, text)
	}
	if err != nil {
		p.server.note(ctx, "probe: %v", err)
		return false
	}
	p.server.note(ctx, "probe: report %d sent", p.sequence)
	return true
}

func (p *probe) call(ctx context.Context, method string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, p.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	reply, err := p.daemon.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode >= http.StatusBadRequest {
		return nil, errors.New(reply.Status)
	}
	return io.ReadAll(reply.Body)
}

func (p *probe) findDisks(report object) {
	var devices []object
	var udev string
	for _, path := range p.disks {
		devices = append(devices, p.blockDevice(path))
		udev += fmt.Sprintf("DEVNAME=%s\nID_SERIAL=%s\nID_SERIAL_SHORT=%s\nID_WWN=%s\n\n",
			path.Name, path.udevSerial(), path.Serial, path.WWN)
	}
	report["blockDevices"], report["udev"] = devices, udev
}

// findNetwork makes no connection: the results come from the server's spec and faults.
func (p *probe) findNetwork(report object) {
	faults := p.server.Faults()
	var routes, claims, lookups, endpoints, pings []object
	ping := func(address, mac string, answers bool) {
		result := object{"address": address, "mac": orNull(mac), "answers": answers}
		if answers && faults.LosesFullSizePackets {
			result["lostSize"] = 9000
		}
		pings = append(pings, result)
	}
	if !faults.NoDefaultRoute {
		routes = append(routes, object{"dst": "default", "gateway": gatewayAddress})
		ping(gatewayAddress, gatewayMAC, true)
	}
	for _, address := range p.plan.Ping {
		if address == faults.OtherMachineAt {
			ping(address, OtherMachineMAC, true)
		} else {
			ping(address, "", false)
		}
	}
	for _, address := range p.peers {
		ping(address, "", !faults.ReachesNoPeer)
	}
	if address := faults.OtherMachineAt; slices.Contains(p.plan.StaticAddresses, address) {
		output := fmt.Sprintf("Unicast reply from %s [%s]  0.6ms\n", address, strings.ToUpper(OtherMachineMAC))
		claims = append(claims, object{"address": address, "output": output})
	}
	for _, name := range p.plan.Names {
		lookups = append(lookups, object{"name": name, "output": p.lookUp(name)})
	}
	for _, address := range p.plan.Endpoints {
		endpoints = append(endpoints, object{"address": address, "reachable": !faults.ReachesNoRegistry})
	}
	report["links"], report["routes"], report["pings"] = p.ipAddressListing(), routes, pings
	report["claims"], report["lookups"], report["endpoints"] = claims, lookups, endpoints
}

func (p *probe) lookUp(name string) string {
	_, domain, _ := strings.Cut(name, ".")
	address := cmp.Or(p.server.Spec.DNS[name], p.server.Spec.DNS["*."+domain])
	if address == "" || p.server.Faults().NoDNS {
		return ""
	}
	return address + " STREAM " + name + "\n"
}
