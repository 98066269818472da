// Package depot is where the lab's images come from: a mirror with a CoreOS
// stream, and a registry with a release. Both listen on loopback, count what
// they send, and misbehave on request.
package depot

import (
	"cmp"
	"fmt"
)

// Options say what a depot holds.
type Options struct {
	// ISO is the path of the live ISO.
	ISO string
	// BootstrapImage is the path of a .qcow2.gz. Without it, a small one is made.
	BootstrapImage string
	// Architecture is x86_64 (the default) or aarch64.
	Architecture string
	// ISOInRelease also puts the ISO into machine-os-images, which is held in memory.
	ISOInRelease bool

	// ironic, if set, takes the place of the release's Ironic image, which otherwise holds only filler.
	ironic *Image
}

func (o Options) architecture() string { return cmp.Or(o.Architecture, "x86_64") }

// Depot is a running mirror and registry.
type Depot struct {
	Mirror   *Mirror
	Registry *Registry
	Release  Release

	// StreamURL, AgentImage and ReleaseImage are the values for the flags of those names.
	StreamURL    string
	AgentImage   string
	ReleaseImage string
	// AgentDigest is that of the agent's manifest, as "sha256:...".
	AgentDigest string

	options Options
}

// Start serves the images on free ports of 127.0.0.1.
func Start(options Options) (*Depot, error) {
	mirror, err := startMirror(options)
	if err != nil {
		return nil, fmt.Errorf("start the mirror: %w", err)
	}
	d := &Depot{Mirror: mirror, Registry: StartRegistry(), StreamURL: mirror.URL + streamPath, options: options}
	if err := d.publishRelease(d.Registry.Host); err != nil {
		d.Close()
		return nil, fmt.Errorf("make the release: %w", err)
	}
	return d, nil
}

// PublishIronic makes the release anew, with an Ironic image that runs. The release says that its images
// are at the registry source: the depot's own, or one that the depot's is to be the mirror of.
func (d *Depot) PublishIronic(image Image, source string) error {
	d.options.ironic = &image
	return d.publishRelease(source)
}

func (d *Depot) publishRelease(source string) (err error) {
	repository := d.Registry.Host + "/" + Repository
	if d.Release, err = NewRelease(source+"/"+Repository, d.Mirror.Stream, d.options); err != nil {
		return err
	}
	for tag, image := range d.Release {
		d.Registry.Put(tag, image)
	}
	d.AgentImage, d.ReleaseImage = repository+":ironic-agent", repository+":release"
	d.AgentDigest = d.Release["ironic-agent"].Digest()
	return nil
}

// SwitchOff makes both servers hang up on every request.
func (d *Depot) SwitchOff() {
	d.Mirror.SetOff(true)
	d.Registry.SetOff(true)
}

// Requests counts the requests to both servers, answered or not.
func (d *Depot) Requests() int64 { return d.Mirror.Requests() + d.Registry.Requests() }

// Close stops both servers.
func (d *Depot) Close() {
	d.Mirror.Close()
	d.Registry.Close()
}
