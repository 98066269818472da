package redfish

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// ErrEjected is the error from reading a CD that has left the drive.
var ErrEjected = errors.New("the CD was ejected")

// Media is an image that the BMC reads over HTTP, a range at a time.
type Media struct {
	URL string

	bmc        *BMC
	unreadable bool
	ejected    atomic.Bool
}

// Ejected says whether the image has left the drive.
func (m *Media) Ejected() bool { return m.ejected.Load() }

// Open returns a reader that works until ctx ends or the CD is ejected.
func (m *Media) Open(ctx context.Context) io.ReaderAt { return mediaReader{ctx, m} }

type mediaReader struct {
	ctx   context.Context
	media *Media
}

func (r mediaReader) ReadAt(p []byte, offset int64) (int, error) {
	switch {
	case r.media.Ejected():
		return 0, ErrEjected
	case r.media.unreadable:
		return 0, errors.New("the BMC can't reach the image")
	case len(p) == 0:
		return 0, nil
	}
	header := http.Header{"Range": {fmt.Sprintf("bytes=%d-%d", offset, offset+int64(len(p))-1)}}
	reply, err := r.media.request(r.ctx, http.MethodGet, header, http.StatusPartialContent)
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	return io.ReadFull(reply.Body, p)
}

func (m *Media) request(ctx context.Context, method string, header http.Header, want int) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, m.URL, nil)
	if err != nil {
		return nil, err
	}
	request.Header = header
	// Most BMCs don't check a media server's certificate.
	config := &tls.Config{InsecureSkipVerify: !m.bmc.Faults().DistrustsMediaServer, RootCAs: x509.NewCertPool()}
	reply, err := (&http.Transport{TLSClientConfig: config, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if reply.StatusCode != want {
		reply.Body.Close()
		return nil, fmt.Errorf("%s of the image: %s", method, reply.Status)
	}
	return reply, nil
}

// mount asks for the image's size, as a BMC does before it accepts one.
func (m *Media) mount(ctx context.Context) error {
	if m.unreadable {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	reply, err := m.request(ctx, http.MethodHead, http.Header{}, http.StatusOK)
	if err != nil {
		return err
	}
	return reply.Body.Close()
}

// Inserted returns the URL of the image in the drive, or "".
func (b *BMC) Inserted() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cd == nil {
		return ""
	}
	return b.cd.URL
}

func (b *BMC) mediaPath() string {
	if b.options.MediaOnSystem {
		return b.SystemPath() + "/VirtualMedia"
	}
	return b.managerPath() + "/VirtualMedia"
}

// CDPath is the path of the virtual drive that takes an ISO.
func (b *BMC) CDPath() string { return b.mediaPath() + "/" + b.shape.cd }

func (b *BMC) serveMedia(t tree) {
	floppy := object{"MediaTypes": []string{"Floppy", "USBStick"}, "Inserted": false}
	drives := []string{t.put(b.mediaPath()+"/"+b.shape.floppy, "VirtualMedia", floppy)}
	if cd := b.CDPath(); !b.options.NoVirtualCD {
		drives = append(drives, cd)
		t.get(cd, "VirtualMedia", b.describeCD)
		if b.options.Vendor == Lenovo {
			t.HandleFunc("PATCH "+cd, b.changeMedia)
		} else {
			t.HandleFunc("POST "+cd+"/Actions/VirtualMedia.InsertMedia", b.changeMedia)
			t.HandleFunc("POST "+cd+"/Actions/VirtualMedia.EjectMedia", b.ejectMedia)
		}
	}
	t.list(b.mediaPath(), "VirtualMedia", drives...)
}

func (b *BMC) describeCD() object {
	image, action := b.Inserted(), b.CDPath()+"/Actions/VirtualMedia."
	actions := object{
		"#VirtualMedia.InsertMedia": object{"target": action + "InsertMedia"},
		"#VirtualMedia.EjectMedia":  object{"target": action + "EjectMedia"},
	}
	fields := object{"MediaTypes": []string{"CD", "DVD"}, "Image": image, "Inserted": image != "", "WriteProtected": true}
	if b.options.Vendor != Lenovo {
		fields["Actions"] = actions
	}
	if b.options.Vendor == Supermicro && image == "" {
		delete(actions, "#VirtualMedia.EjectMedia")
		b.mu.Lock()
		defer b.mu.Unlock()
		fields["Image"] = b.lastImage
	}
	return fields
}

// changeMedia inserts an image. A PATCH with none ejects.
func (b *BMC) changeMedia(w http.ResponseWriter, r *http.Request) {
	var request struct{ Image, TransferProtocolType string }
	if !decode(w, r, &request) {
		return
	}
	if r.Method == http.MethodPatch && request.Image == "" {
		b.ejectMedia(w, r)
		return
	}
	if b.options.Vendor == AMI && request.TransferProtocolType == "" {
		const code, message = "Base.1.8.ActionParameterMissing", "The action needs the parameter TransferProtocolType."
		detail := object{"MessageId": code, "Message": message, "RelatedProperties": []string{"/TransferProtocolType"}}
		reply(w, http.StatusBadRequest, object{"error": object{
			"code": code, "message": message, "@Message.ExtendedInfo": []object{detail},
		}})
		return
	}
	media := &Media{URL: request.Image, bmc: b, unreadable: b.Faults().NeverReadsMedia}
	if err := media.mount(r.Context()); err != nil {
		refuse(w, http.StatusBadRequest, "Unable to mount remote share: "+err.Error())
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cd != nil {
		refuse(w, http.StatusInternalServerError, "The Virtual Media image server is already connected.")
		return
	}
	b.cd, b.lastImage = media, media.URL
	w.WriteHeader(http.StatusNoContent)
}

func (b *BMC) ejectMedia(w http.ResponseWriter, _ *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cd != nil {
		b.cd.ejected.Store(true)
		b.cd = nil
	}
	w.WriteHeader(http.StatusNoContent)
}
