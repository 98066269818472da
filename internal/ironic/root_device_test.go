package ironic

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/test/lab/component"
)

const askIronic = `
import json, sys
from ironic.common import utils
json.dump([bool(list(utils.find_devices_by_hints([c["disk"]], c["hints"]))) for c in json.load(sys.stdin)], sys.stdout)
`

func TestMatchingAgreesWithIronicsOwn(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var cases []map[string]any
	var ours []bool
	for len(cases) < 1200 {
		disk, hints := randomDisk(random), randomHints(random)
		if hints.IsEmpty() {
			continue
		}
		if back := readRootDevice(rootDevice(hints)); !back.Equal(hints) {
			t.Fatalf("{%s} is read back as {%s}", hints, back)
		}
		ours = append(ours, hints.Matches(disk))
		cases = append(cases, map[string]any{"hints": rootDevice(hints), "disk": map[string]any{
			"name": disk.Name, "by_path": disk.ByPath, "size": disk.SizeBytes, "rotational": disk.Rotational, "hctl": disk.HCTL,
			"model": disk.Model, "vendor": disk.Vendor, "serial": disk.SerialNumber, "wwn": disk.WWN,
			"wwn_with_extension": disk.WWNWithExtension, "wwn_vendor_extension": disk.WWNVendorExtension,
		}})
	}
	matches := 0
	for i, theirs := range runMatcher(t, cases) {
		if theirs != ours[i] {
			t.Fatalf("Ironic says %t of %v", theirs, cases[i])
		} else if theirs {
			matches++
		}
	}
	if matches < 100 {
		t.Fatalf("only %d cases matched, which proves little", matches)
	}
}

func runMatcher(t *testing.T, cases any) (verdicts []bool) {
	bin, err := component.IronicBin()
	if err != nil {
		t.Fatal(err)
	}
	input, _ := json.Marshal(cases)
	var output, problems bytes.Buffer
	python := exec.Command(filepath.Join(bin, "ironic-python"), "-c", askIronic)
	python.Stdin, python.Stdout, python.Stderr = bytes.NewReader(input), &output, &problems
	if err := python.Run(); err != nil || json.Unmarshal(output.Bytes(), &verdicts) != nil {
		t.Fatalf("%v: %s", err, &problems)
	}
	return verdicts
}

func pick[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

func randomDisk(random *rand.Rand) host.Disk {
	id := func() string { return pick(random, "", "0x50AB", "0x50ab", "0x50ab1", "S 1/2 ") }
	return host.Disk{
		Name: pick(random, "/dev/sda", "/dev/sdaa"), ByPath: pick(random, "", "/dev/disk/by-path/pci-0000:00:1f.2"),
		SizeBytes: pick[int64](random, 100<<30-1, 100<<30, 100e9, 500e9), Rotational: pick(random, true, false),
		HCTL: pick(random, "", "0:0:0:0", "0:2:0:0"), Vendor: pick(random, "", "ATA     ", "DELL"),
		Model:        pick(random, "", "PERC H730P Mini", "perc  h7", "Disk+20%é"),
		SerialNumber: id(), WWN: id(), WWNWithExtension: id(), WWNVendorExtension: id(),
	}
}

func randomHints(random *rand.Rand) host.Hints {
	maybe := func(values ...string) string { return pick(random, "", "", "", "", "", "", pick(random, values...)) }
	id := func() string { return maybe("0x50ab", "0X50AB", "s 1/2") }
	return host.Hints{
		DeviceName: maybe("/dev/sda", "/dev/SDA", "/dev/disk/by-path/pci-0000:00:1f.2"), HCTL: maybe("0:0:0:0"),
		Model: maybe("PERC H7", "mini", "20", "k+2", "%É"), Vendor: maybe("ata", "EL"),
		SerialNumber: id(), WWN: id(), WWNWithExtension: id(), WWNVendorExtension: id(),
		MinSizeGigabytes: pick(random, 0, 0, 0, 93, 100), Rotational: pick(random, nil, nil, nil, new(true), new(false)),
	}
}
