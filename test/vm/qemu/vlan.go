package qemu

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// Frames come with a virtio header, which lets 64 KiB through at a time: an
// emulated guest is too slow for a root filesystem in 1500-byte pieces.
const (
	virtioHeaderSize = 10
	tagOffset        = virtioHeaderSize + 12
	tagSize          = 4
	maxFrameSize     = 1 << 17
)

// VLANSwitch joins two tap devices as a switch joins a trunk port and an access
// port. Not every kernel that runs the tests can make VLAN devices.
type VLANSwitch struct{ trunk, access *os.File }

// NewVLANSwitch makes both devices. The trunk passes only frames with this tag.
func NewVLANSwitch(trunk, access string, id uint16) (s *VLANSwitch, err error) {
	s = &VLANSwitch{}
	if s.trunk, err = openTap(trunk, 0); err != nil {
		return nil, fmt.Errorf("make %s: %w", trunk, err)
	}
	if s.access, err = openTap(access, unix.TUN_F_CSUM|unix.TUN_F_TSO4|unix.TUN_F_TSO6); err != nil {
		s.trunk.Close()
		return nil, fmt.Errorf("make %s: %w", access, err)
	}
	tag := binary.BigEndian.AppendUint16([]byte{0x81, 0x00}, id)
	go relay(s.access, s.trunk, func(frame []byte) []byte { return addTag(frame, tag) })
	go relay(s.trunk, s.access, func(frame []byte) []byte { return removeTag(frame, tag) })
	return s, nil
}

// Close removes both devices.
func (s *VLANSwitch) Close() error { return errors.Join(s.trunk.Close(), s.access.Close()) }

func relay(from, to *os.File, rewrite func([]byte) []byte) {
	buffer := make([]byte, maxFrameSize)
	for {
		size, err := from.Read(buffer)
		if err != nil {
			return
		}
		// A port that is down drops the frame.
		if frame := rewrite(buffer[:size]); frame != nil {
			_, _ = to.Write(frame)
		}
	}
}

func addTag(frame, tag []byte) []byte {
	const headerLength, checksumStart = 2, 6
	for _, field := range []int{headerLength, checksumStart} {
		if offset := binary.NativeEndian.Uint16(frame[field:]); offset != 0 {
			binary.NativeEndian.PutUint16(frame[field:], offset+tagSize)
		}
	}
	return slices.Insert(frame, tagOffset, tag...)
}

// The trunk has no offloads, so its virtio headers hold no offsets to correct.
func removeTag(frame, tag []byte) []byte {
	if !slices.Equal(frame[tagOffset:tagOffset+tagSize], tag) {
		return nil
	}
	return slices.Delete(frame, tagOffset, tagOffset+tagSize)
}

func openTap(name string, offloads int) (*os.File, error) {
	request, err := unix.NewIfreq(name)
	if err != nil {
		return nil, err
	}
	request.SetUint16(unix.IFF_TAP | unix.IFF_NO_PI | unix.IFF_VNET_HDR)
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	err = errors.Join(unix.IoctlIfreq(fd, unix.TUNSETIFF, request), unix.IoctlSetInt(fd, unix.TUNSETOFFLOAD, offloads))
	if err != nil {
		unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}
