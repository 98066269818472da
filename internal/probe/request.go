package probe

import (
	"net/netip"
	"slices"
)

// Plan is what the probe looks at besides the host's own disks and links. It is part of the boot image.
type Plan struct {
	// StaticAddresses are the host's own IPv4 addresses, for which no other machine may answer.
	StaticAddresses []netip.Addr `json:"staticAddresses,omitempty"`
	// Names are resolved.
	Names []string `json:"names,omitempty"`
	// Endpoints are each HOST:PORT, and get a TCP connection.
	Endpoints []string `json:"endpoints,omitempty"`
	// Ping is pinged, as the host's gateways always are.
	Ping []netip.Addr `json:"ping,omitempty"`
}

// Request asks a running probe for more work and a new report. The probe fetches it every few seconds.
//
// A request follows one report, and the probe carries it out only if that is still its latest. Otherwise
// it sends its latest report again. So a request may be served any number of times, and one from an
// earlier boot, in which the disks had other names, does nothing.
type Request struct {
	BootID   string `json:"bootID"`
	Sequence int    `json:"sequence"`
	// Wipe lists the disks whose signatures are to be cleared.
	Wipe []WipeTarget `json:"wipe,omitempty"`
	// Ping adds to the plan's addresses.
	Ping []netip.Addr `json:"ping,omitempty"`
}

// WipeTarget is one path to a disk. The probe wipes nothing unless all of this is still true of each target.
type WipeTarget struct {
	Name         string `json:"name"`
	SizeBytes    int64  `json:"sizeBytes"`
	SerialNumber string `json:"serialNumber"`
	WWN          string `json:"wwn"`
}

// Again returns a request for a fresh report.
func (r *Report) Again() Request { return Request{BootID: r.BootID, Sequence: r.Sequence} }

// PingRequest returns a request to ping these addresses too.
func (r *Report) PingRequest(addresses []netip.Addr) Request {
	request := r.Again()
	request.Ping = addresses
	return request
}

// WipeRequest returns a request to wipe these disks of the report, by all their paths.
// Its Wipe is empty once they have all been wiped.
func (r *Report) WipeRequest(disks ...Disk) Request {
	request := r.Again()
	for _, path := range r.Disks {
		if !path.Wiped && slices.ContainsFunc(disks, path.SameAs) {
			request.Wipe = append(request.Wipe, WipeTarget{
				Name: path.Name, SizeBytes: path.SizeBytes,
				SerialNumber: first(path.SerialNumbers), WWN: first(path.WWNs),
			})
		}
	}
	return request
}

// Answers reports whether the report was made after the request was carried out.
func (r *Report) Answers(request Request) bool {
	return r != nil && r.BootID == request.BootID && r.Sequence > request.Sequence
}

func first(texts []string) string {
	if len(texts) == 0 {
		return ""
	}
	return texts[0]
}
