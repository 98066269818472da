package probe

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
)

// MaxSize is the most bytes that a report may have. A server with a thousand paths to disks sends under half of it.
const MaxSize = 2 << 20

const (
	maxTextLength  = 128
	maxErrorLength = 500
	// lastSecond ends the year 9999. JSON can't hold a later time.
	lastSecond = 253402300799
)

// rawReport is what images/agent/probe.sh posts: for the most part, the output of the programs that it ran.
type rawReport struct {
	BootID    string
	Sequence  int
	Time      int64
	Wiped     []string
	WipeError string

	BlockDevices []blockDevice // from lsblk
	Udev         string        // from udevadm: the properties of each disk, and an empty line
	Links        []rawLink     // from ip address
	Routes       []rawRoute    // from ip route
	TimeSources  string        // from chronyc

	Claims    []rawClaim
	Lookups   []rawLookup
	Endpoints []Endpoint
	Pings     []rawPing
}

// Parse reads what the probe posted. It trusts none of it to be short or printable.
func Parse(data []byte) (*Report, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("the probe's report is larger than %s", humanize.IBytes(MaxSize))
	}
	var raw rawReport
	if err := json.Unmarshal(data, &raw); err != nil {
		return nil, fmt.Errorf("read the probe's report: %w", err)
	}
	report := &Report{
		BootID:        printable(raw.BootID),
		Sequence:      raw.Sequence,
		HasTimeServer: hasTimeServer(raw.TimeSources),
		Disks:         raw.disks(),
		WipeError:     printableUpTo(maxErrorLength, raw.WipeError),
	}
	if report.BootID == "" {
		return nil, errors.New("the probe's report has no boot ID")
	}
	if raw.Time > 0 {
		report.Time = time.Unix(min(raw.Time, lastSecond), 0).UTC()
	}
	raw.addNetwork(report)
	return report, nil
}

// hasTimeServer reads `chronyc -c sources`, whose sixth column has a bit for each recent answer.
func hasTimeServer(sources string) bool {
	const reachColumn = 5
	for line := range strings.Lines(sources) {
		if columns := strings.Split(line, ","); len(columns) > reachColumn && columns[reachColumn] != "0" {
			return true
		}
	}
	return false
}

func printable(text string) string { return printableUpTo(maxTextLength, text) }

// printableUpTo keeps a disk's label from acting on a terminal. Whoever used the disk last chose it.
func printableUpTo(length int, text string) string {
	replace := func(r rune) rune {
		switch {
		case unicode.IsPrint(r):
			return r
		case unicode.IsSpace(r):
			return ' '
		}
		return '?'
	}
	return fmt.Sprintf("%.*s", length, strings.TrimSpace(strings.Map(replace, text)))
}
