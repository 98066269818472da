package discover

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/configedit"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/serverlist"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func macOf(server, nic int) string { return fmt.Sprintf("52:54:00:00:%02x:%02x", server, nic) }

func sata(serial string, gigabytes int64) bmc.Drive {
	return bmc.Drive{SerialNumber: serial, SizeBytes: gigabytes * humanize.GByte, Protocol: "SATA", MediaType: "SSD"}
}

// healthy is a server about which there is nothing to warn.
func healthy(n int) bmc.Survey {
	return bmc.Survey{
		SystemPath:   "/redfish/v1/Systems/1",
		System:       bmc.System{SerialNumber: fmt.Sprint("SERVER", n)},
		NICs:         []bmc.NIC{{MAC: macOf(n, 0), Link: bmc.LinkUp}, {MAC: macOf(n, 1)}},
		Drives:       []bmc.Drive{sata(fmt.Sprint("DISK", n), 480)},
		VirtualMedia: []bmc.VirtualDrive{{MediaTypes: []string{"CD"}}},
	}
}

// read makes a healthy server of each row, numbered from 0. The rows have the columns bmc, name, role and mac.
func read(t *testing.T, rows ...string) []Reading {
	t.Helper()
	text := "user,password,bmc,name,role,mac\nroot,secret," + strings.Join(rows, "\nroot,secret,")
	list, err := serverlist.Read(strings.NewReader(text))
	must.Succeed(t, err)
	var readings []Reading
	for i, row := range list.Rows {
		readings = append(readings, Reading{Row: row, Address: row.Address.Address, Surveys: []bmc.Survey{healthy(i)}})
	}
	return readings
}

// write decides against a config's text, and returns that text as it is afterwards.
func write(t *testing.T, text string, readings []Reading) (Result, string) {
	t.Helper()
	facts := Facts{Readings: readings, Disk: OnlyDisk, Now: time.Now()}
	if text != "" {
		facts.Config, _ = installconfig.Parse([]byte(text))
	}
	result := Decide(facts)
	after, err := configedit.Apply([]byte(text), result.Edit)
	must.Succeed(t, err)
	return result, string(after)
}

func causes(findings []finding.Finding) string {
	var all []string
	for _, f := range findings {
		all = append(all, string(f.Cause))
	}
	return strings.Join(all, " ")
}

// outline gives each host as its name, its role and the causes of its findings.
func outline(result Result) string {
	var hosts []string
	for _, h := range result.Hosts {
		hosts = append(hosts, strings.TrimSpace(fmt.Sprint(h.Name, " ", h.Role, " ", causes(h.Findings))))
	}
	return strings.Join(hosts, ", ")
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got: %v\nwant: %v", what, got, want)
	}
}
