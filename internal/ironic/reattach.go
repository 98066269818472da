package ironic

import (
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/nodes"
)

// Asked to attach an ISO, Ironic 29 always copies it, and gives the BMC the node's external_http_url with
// republishedSuffix after it. So we name a stand-in of a few bytes for it to copy, and answer the BMC's URL with the
// real ISO.
const (
	standInPath       = "/stand-in.img"
	republishedSuffix = "/redfish/cdrom-"
)

// AttachISO inserts the host's ISO, without a reboot. mediaURL is the image server's HTTP port.
func (c *Client) AttachISO(ctx context.Context, nodeID, mediaURL string) error {
	return explain(nodes.AttachVirtualMedia(ctx, c.api, nodeID, nodes.AttachVirtualMediaOpts{
		DeviceType:          nodes.VirtualMediaCD,
		ImageURL:            mediaURL + standInPath,
		ImageDownloadSource: nodes.ImageDownloadSourceLocal,
	}).Err)
}

// WithAttachedISOs makes the image server answer the requests that AttachISO leads to.
func WithAttachedISOs(images http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == standInPath {
			_, _ = io.WriteString(w, standIn())
			return
		}
		r.URL.Path, _, _ = strings.Cut(r.URL.Path, republishedSuffix)
		images.ServeHTTP(w, r)
	})
}

// standIn is what Ironic gets where it insists on copying an image that no server will read.
func standIn() string { return strings.Repeat("unused\n", 256) }
