package ironic

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/nodes"
)

// When it attaches an ISO on request, Ironic 29 ignores image_download_source. It copies the image, and gives
// the BMC the node's external_http_url with this after it. So that URL is the ISO's own, and the rest is dropped.
const republishedSuffix = "/redfish/cdrom-"

// AttachISO inserts the host's ISO, without a reboot.
func (c *Client) AttachISO(ctx context.Context, nodeID string, boot Boot) error {
	return explain(nodes.AttachVirtualMedia(ctx, c.api, nodeID, nodes.AttachVirtualMediaOpts{
		DeviceType: nodes.VirtualMediaCD, ImageURL: cmp.Or(boot.standIn, boot.ISO), ImageDownloadSource: nodes.ImageDownloadSourceHTTP,
	}).Err)
}

// WithAttachedISOs makes the image server answer the URLs that Ironic gives BMCs for AttachISO.
func WithAttachedISOs(images http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path, _, _ = strings.Cut(r.URL.Path, republishedSuffix)
		images.ServeHTTP(w, r)
	})
}
