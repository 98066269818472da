package qemu

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/metalstrap/metalstrap/test/lab/redfish"
)

// The CD is a network block device (NBD, with the old handshake), so that each
// read by the guest is a range request by the BMC, and fails after an eject.
const (
	nbdMagic      = 0x4e42444d41474943
	nbdOldStyle   = 0x00420281861253
	nbdReplyMagic = 0x67446698
	nbdReadOnly   = 0b11
	nbdRead       = 0
	nbdIOError    = 5
)

type nbdGreeting struct {
	Magic, Style, Size uint64
	Flags              uint32
	_                  [124]byte
}

type nbdRequest struct {
	_              [6]byte
	Command        uint16
	Handle, Offset uint64
	Length         uint32
}

type nbdReply struct {
	Magic, Error uint32
	Handle       uint64
}

// serveCD answers one client on a Unix socket, until ctx ends.
func serveCD(ctx context.Context, socket string, cd *redfish.Media) error {
	head, err := http.Head(cd.URL)
	if err != nil {
		return err
	}
	head.Body.Close()
	if head.StatusCode != http.StatusOK {
		return fmt.Errorf("HEAD of the image: %s", head.Status)
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	go func() {
		if client, err := listener.Accept(); err == nil {
			defer client.Close()
			answerReads(client, cd.Open(ctx), head.ContentLength)
		}
	}()
	return nil
}

func answerReads(client io.ReadWriter, image io.ReaderAt, size int64) {
	greeting := nbdGreeting{Magic: nbdMagic, Style: nbdOldStyle, Size: uint64(size), Flags: nbdReadOnly}
	if binary.Write(client, binary.BigEndian, greeting) != nil {
		return
	}
	var request nbdRequest
	for binary.Read(client, binary.BigEndian, &request) == nil && request.Command == nbdRead {
		reply := nbdReply{Magic: nbdReplyMagic, Handle: request.Handle}
		data := make([]byte, request.Length)
		if _, err := image.ReadAt(data, int64(request.Offset)); err != nil {
			reply.Error, data = nbdIOError, nil
		}
		// A failed write shows in the next read.
		_ = binary.Write(client, binary.BigEndian, reply)
		_, _ = client.Write(data)
	}
}
