package rig

import (
	"cmp"
	"encoding/csv"
	"os"
	"path/filepath"
	"strings"
)

// WithoutHosts is an Options.Edit that leaves the config's hosts to 'metalstrap discover'.
func WithoutHosts(config Object) { delete(Platform(config), "hosts") }

// WriteList writes the spreadsheet that an engineer would be handed, and returns its path.
// It has each host's name and its BMC's address and login, but no MAC, disk or role.
func (r *Rig) WriteList(hosts ...*Host) (string, error) {
	rows := [][]string{{"Hostname", "Rack", "BMC IP", "User Name", "Password"}}
	for _, h := range hosts {
		login := h.BMC.Options()
		address := cmp.Or(h.Address, strings.TrimPrefix(h.Port.URL(), "https://"))
		rows = append(rows, []string{h.Name, "A1", address, login.Username, cmp.Or(h.Password, login.Password)})
	}
	var text strings.Builder
	if err := csv.NewWriter(&text).WriteAll(rows); err != nil {
		return "", err
	}
	path := filepath.Join(r.Root, "servers.csv")
	return path, os.WriteFile(path, []byte(text.String()), 0o600)
}
