package bootmedia

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/coreos/ignition/v2/config/v3_2/types"
	"github.com/coreos/ignition/v2/config/validate"
)

// ignition builds a config of spec 3.2, which every RHCOS with embed areas reads.
type ignition struct{ config types.Config }

func (i *ignition) write(path string, mode int, content string) {
	i.config.Storage.Files = append(i.config.Storage.Files, types.File{
		Node:          types.Node{Path: path, Overwrite: new(true)},
		FileEmbedded1: types.FileEmbedded1{Mode: &mode, Contents: inline(content)},
	})
}

func (i *ignition) appendTo(path, content string) {
	i.config.Storage.Files = append(i.config.Storage.Files, types.File{
		Node:          types.Node{Path: path},
		FileEmbedded1: types.FileEmbedded1{Append: []types.Resource{inline(content)}},
	})
}

func inline(content string) types.Resource {
	return types.Resource{Source: new("data:;base64," + base64.StdEncoding.EncodeToString([]byte(content)))}
}

func (i *ignition) enable(unit, content string) {
	enabled := types.Unit{Name: unit, Enabled: new(true), Contents: &content}
	i.config.Systemd.Units = append(i.config.Systemd.Units, enabled)
}

func (i *ignition) mask(unit string) {
	i.config.Systemd.Units = append(i.config.Systemd.Units, types.Unit{Name: unit, Mask: new(true)})
}

func (i *ignition) authorize(keys []string) {
	core := types.PasswdUser{Name: "core"}
	// Ignition refuses a whole config over one repeated key.
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		core.SSHAuthorizedKeys = append(core.SSHAuthorizedKeys, types.SSHAuthorizedKey(key))
	}
	i.config.Passwd.Users = append(i.config.Passwd.Users, core)
}

// marshal validates too: a host would show a bad config only on its console, minutes later.
func (i *ignition) marshal() ([]byte, error) {
	i.config.Ignition.Version = types.MaxVersion.String()
	if report := validate.ValidateWithContext(i.config, nil); report.IsFatal() {
		return nil, fmt.Errorf("the agent's Ignition is invalid: %s", report)
	}
	return json.Marshal(i.config)
}
