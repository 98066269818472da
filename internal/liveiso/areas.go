package liveiso

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

const (
	// Before 2022 the areas were listed in headers that end the ISO's system area.
	oldIgnitionHeader = 32744
	oldArgumentHeader = 32672

	maxArgumentAreaSize = 2048
	maxArgumentAreas    = 6
)

// embedAreas are the places that CoreOS keeps free for an archive and for kernel arguments.
type embedAreas struct {
	archive span
	// arguments has one area for each boot loader.
	arguments []argumentArea
	// defaults are the arguments that the ISO was built with. Any that were set later are dropped:
	// they might tell the live system to install itself.
	defaults []string
}

type argumentArea struct {
	span
	end, pad string
}

func (v *volume) embedAreas() (areas embedAreas, err error) {
	if areas, err = v.argumentAreas(); err != nil {
		return embedAreas{}, err
	}
	if areas.archive, err = v.archiveArea(); err != nil {
		return embedAreas{}, err
	}
	places := []span{areas.archive}
	for _, area := range areas.arguments {
		if area.size > maxArgumentAreaSize || len(area.pad) != 1 {
			return embedAreas{}, errors.New("an area for kernel arguments is malformed")
		}
		places = append(places, area.span)
	}
	for _, place := range places {
		if !place.within(v.all()) {
			return embedAreas{}, fmt.Errorf("an embed area: %w", errOutside)
		}
	}
	return areas, nil
}

func (v *volume) archiveArea() (span, error) {
	index := struct {
		File           string
		Offset, Length int64
	}{File: "images/ignition.img"}
	if _, err := v.readIndex("coreos/igninfo.json", &index); err != nil {
		return span{}, err
	}
	file, _ := v.find(index.File)
	return v.areaIn(index.File, index.Offset, cmp.Or(index.Length, file.size-index.Offset))
}

func (v *volume) argumentAreas() (embedAreas, error) {
	var index struct {
		Default string
		Size    int64
		Files   []struct {
			Path, End, Pad string
			Offset         int64
		}
	}
	found, err := v.readIndex("coreos/kargs.json", &index)
	if err != nil {
		return embedAreas{}, err
	}
	if !found {
		return v.oldArgumentAreas()
	}
	if len(index.Files) == 0 || len(index.Files) > maxArgumentAreas {
		return embedAreas{}, fmt.Errorf("coreos/kargs.json lists %d boot menus", len(index.Files))
	}
	areas := embedAreas{defaults: strings.Fields(index.Default)}
	for _, file := range index.Files {
		place, err := v.areaIn(file.Path, file.Offset, index.Size)
		if err != nil {
			return embedAreas{}, err
		}
		areas.arguments = append(areas.arguments, argumentArea{place, cmp.Or(file.End, "\n"), cmp.Or(file.Pad, "#")})
	}
	return areas, nil
}

func (v *volume) oldArgumentAreas() (embedAreas, error) {
	header, err := v.read(span{oldArgumentHeader, oldIgnitionHeader - oldArgumentHeader})
	if err != nil {
		return embedAreas{}, err
	}
	if !bytes.HasPrefix(header, []byte("coreKarg")) || uint64At(header, 24) == 0 {
		return embedAreas{}, errors.New("it has no area for kernel arguments, like CoreOS before 2021: use a newer one")
	}
	size := uint64At(header, 8)
	defaults, err := v.read(span{uint64At(header, 16), size})
	if err != nil {
		return embedAreas{}, fmt.Errorf("its default kernel arguments: %w", err)
	}
	line, _, _ := strings.Cut(string(defaults), "\n")
	areas := embedAreas{defaults: strings.Fields(line)}
	for at := 24; at < len(header) && uint64At(header, at) != 0; at += 8 {
		areas.arguments = append(areas.arguments, argumentArea{span{uint64At(header, at), size}, "\n", "#"})
	}
	return areas, nil
}

func (v *volume) areaIn(name string, offset, size int64) (span, error) {
	file, found := v.find(name)
	if !found {
		return span{}, fmt.Errorf("it has no %q, which should hold an embed area", name)
	}
	if !(span{offset, size}).within(span{0, file.size}) {
		return span{}, fmt.Errorf("the embed area of %q lies outside that file", name)
	}
	return span{file.offset + offset, size}, nil
}

// readIndex decodes a JSON file that older ISOs lack.
func (v *volume) readIndex(name string, index any) (found bool, err error) {
	place, found := v.find(name)
	if !found {
		return false, nil
	}
	text, err := v.read(place)
	if err == nil {
		err = json.Unmarshal(text, index)
	}
	if err != nil {
		return true, fmt.Errorf("%s: %w", name, err)
	}
	return true, nil
}
