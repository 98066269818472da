package guestimage

import (
	"encoding/json"
	"errors"
	"io"
)

const marker = "installed by the guest's agent\n"

// Evidence is what the install_coreos step writes to its disk, after a marker.
type Evidence struct {
	Ignition  string
	Keyfiles  []string // the names of those that the installed system would get
	Hostname  string
	UEFI      bool
	CD        bool     // whether it could still be read
	Arguments []string // the kernel's
	Links     []Link
}

// Link is a network interface, as `ip -json -details address` lists it.
type Link struct {
	Name      string    `json:"ifname"`
	Parent    string    `json:"link"`
	Bond      string    `json:"master"`
	Addresses []Address `json:"addr_info"`
	Info      struct {
		Kind string `json:"info_kind"`
		Data struct {
			ID int
		} `json:"info_data"`
	} `json:"linkinfo"`
}

// Address is one IP address of a Link.
type Address struct{ Local string }

// ReadEvidence reads it from the start of a disk.
func ReadEvidence(disk io.Reader) (*Evidence, error) {
	start := make([]byte, len(marker))
	if _, err := io.ReadFull(disk, start); err != nil {
		return nil, err
	}
	if string(start) != marker {
		return nil, errors.New("the disk lacks the install step's marker")
	}
	var evidence Evidence
	return &evidence, json.NewDecoder(disk).Decode(&evidence)
}
