package usecase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/metalstrap/metalstrap/internal/configedit"
	"github.com/metalstrap/metalstrap/internal/discover"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/serverlist"
	"github.com/metalstrap/metalstrap/internal/textfile"
)

// DiscoverOptions say what Discover reads and writes, and how it asks the user.
type DiscoverOptions struct {
	List io.Reader
	// ListName is what messages call the list.
	ListName string
	// ConfigPath need not exist. It is changed only with Write.
	ConfigPath string
	Write      bool
	Disk       discover.DiskRule

	// Username and Password serve the rows that have none.
	Username string
	Password secret.String
	// AskUsername and AskPassword are each called once at most, with the first line that still has none.
	AskUsername, AskPassword func(line int) (string, error)
	// Consent is asked once about the certificates that nothing vouches for.
	Consent func(unknown []discover.Reading) (bool, error)
	Say     func(string)
}

// Discovery is what Discover found, and what it did with that.
type Discovery struct {
	discover.Result
	// Written means that the config was changed.
	Written bool `json:"written"`
}

// Discover surveys the BMCs of a list, and decides each server's entry in the config.
// If some of the servers fail, it still writes and returns the others, together with an error.
func Discover(ctx context.Context, o DiscoverOptions) (Discovery, error) {
	list, err := serverlist.Read(o.List)
	if err != nil {
		return Discovery{}, badInput("%s: %w", o.ListName, err)
	}
	config, err := configSoFar(o.ConfigPath)
	if err != nil && o.Write {
		return Discovery{}, badInput("%s: %w", o.ConfigPath, err)
	}
	if err != nil {
		o.Say(fmt.Sprintf("warning: %s is not used: %v", o.ConfigPath, err))
	}
	if err := o.completeLogins(list.Rows, config); err != nil {
		return Discovery{}, err
	}
	readings, err := discover.Visitor{Config: config, Consent: o.Consent}.Visit(ctx, list.Rows)
	if ctx.Err() != nil {
		return Discovery{}, errors.New("interrupted; nothing was written")
	}
	if err != nil {
		return Discovery{}, err
	}
	found := Discovery{Result: discover.Decide(discover.Facts{
		Readings: readings, SkippedLines: list.Skipped, Config: config, Disk: o.Disk, Now: time.Now(),
	})}
	if o.Write && len(found.Edit.Add)+len(found.Edit.Fill) > 0 {
		if found.Written, err = configedit.Update(o.ConfigPath, found.Edit); err != nil {
			return found, BadInputUnlessMachine(err)
		}
	}
	return found, found.Err()
}

// maxConfigBytes only ends the reading of a wrong file. The config's own limit is lower.
const maxConfigBytes = 16 << 20

// configSoFar reads a config that may have gaps and mistakes. It returns nil if there is none yet.
func configSoFar(path string) (*installconfig.Config, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := textfile.ReadAll(file, maxConfigBytes)
	if err != nil || configedit.IsEmpty(text) {
		return nil, err
	}
	config, problems := installconfig.Parse(text, installconfig.AllowMissingBootMAC())
	// After a problem with the file as a whole its hosts aren't known, and would be added a second time.
	if len(problems) == 1 && problems[0].Path == "" && problems.HasErrors() {
		return nil, problems.Err()
	}
	if err := configedit.Check(text); err != nil {
		return nil, err
	}
	return config, nil
}

// completeLogins gives each row that lacks one a login: the options', else the config's for that BMC, else the user's.
func (o DiscoverOptions) completeLogins(rows []serverlist.Row, config *installconfig.Config) error {
	var hosts []host.Host
	if config != nil {
		hosts = config.Hosts
	}
	for i := range rows {
		row := &rows[i]
		row.Username = cmp.Or(row.Username, o.Username)
		if row.Password.IsEmpty() {
			row.Password = o.Password
		}
		known := slices.IndexFunc(hosts, func(h host.Host) bool {
			return row.Address.MayBe(h.BMC.Address) && (row.Username == "" || row.Username == h.BMC.Username)
		})
		if known >= 0 && row.Password.IsEmpty() {
			row.Username, row.Password = hosts[known].BMC.Username, hosts[known].BMC.Password
		}
	}
	return o.askForLogins(rows)
}

func (o DiscoverOptions) askForLogins(rows []serverlist.Row) (err error) {
	var username, password string
	for i := range rows {
		row := &rows[i]
		if row.Username == "" && username == "" {
			if username, err = o.AskUsername(row.Line); err != nil {
				return err
			}
		}
		if row.Password.IsEmpty() && password == "" {
			if password, err = o.AskPassword(row.Line); err != nil {
				return err
			}
		}
		row.Username = cmp.Or(row.Username, username)
		if row.Password.IsEmpty() {
			row.Password = secret.New(password)
		}
	}
	return nil
}
