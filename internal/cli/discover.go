package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/discover"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/textfile"
	"github.com/metalstrap/metalstrap/internal/usecase"
)

type discoverFlags struct {
	dir, configPath        string
	username, passwordFile string
	disk                   string
	trustCertificates      bool
	write, asJSON          bool
}

func newDiscoverCommand() *cobra.Command {
	var f discoverFlags
	cmd := &cobra.Command{
		Use:   "discover LIST",
		Short: "Read the BMCs of a list, and write the config's hosts",
		Long: `Read every BMC of a list at once, and decide each server's bmc.address, boot MAC, disk, name and role.
No server is powered or changed, only the addresses given are contacted, and each password is tried once.

LIST is CSV, TSV or .xlsx, or - for standard input: at most 4 MiB and 2000 servers. Its columns are found
by their headers: the BMC's address, and optionally user, password, name, role and MAC. Bare addresses, one
on each line, work too. An address is an IP address, a name, a URL or a whole bmc.address.

--write adds the hosts to the config, or starts one. It keeps every comment and value that is there.
Exits with 1 if a server has an error. The others are still written.`,
		Example: `  metalstrap discover servers.csv
  metalstrap discover servers.xlsx --dir c --disk smallest --write
  metalstrap discover addresses.txt --username root --password-file bmc-password --trust-certificates --json`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("%s takes one argument: the list's file, or - for standard input", cmd.CommandPath())
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			// The command mostly waits for BMCs, so it has CPU to spare for a smaller heap.
			debug.SetGCPercent(30)
			found, err := f.run(cmd, args[0])
			return errors.Join(err, f.report(cmd, found, err))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.dir, "dir", ".", "the install `directory`")
	flags.StringVar(&f.configPath, "install-config", "", "the config `file` (default DIR/install-config.yaml)")
	flags.BoolVar(&f.write, "write", false, "add the hosts to the config")
	flags.StringVar(&f.username, "username", "", "the BMC `user` for rows that have none")
	flags.StringVar(&f.passwordFile, "password-file", "", "a `file` with the BMC password for rows that have none")
	flags.BoolVar(&f.trustCertificates, "trust-certificates", false, "trust the BMCs' certificates without asking")
	flags.StringVar(&f.disk, "disk", string(discover.OnlyDisk),
		"the `rule` for the disk to overwrite: only, or smallest (solid-state and big enough)")
	flags.BoolVar(&f.asJSON, "json", false, "print the hosts as JSON")
	return cmd
}

func (f *discoverFlags) config() string {
	return cmp.Or(f.configPath, filepath.Join(f.dir, "install-config.yaml"))
}

func (f *discoverFlags) run(cmd *cobra.Command, list string) (found usecase.Discovery, err error) {
	ask := discoverPrompts{cmd: cmd, listIsInput: list == "-", trustCertificates: f.trustCertificates}
	o := usecase.DiscoverOptions{
		List: cmd.InOrStdin(), ListName: "standard input",
		ConfigPath: f.config(), Write: f.write, Disk: discover.DiskRule(f.disk), Username: f.username,
		AskUsername: ask.username, AskPassword: ask.password, Consent: ask.consent, Say: sayer(cmd),
	}
	if o.Disk != discover.OnlyDisk && o.Disk != discover.SmallestDisk {
		return found, badInput(fmt.Errorf("--disk takes only or smallest, not %q", f.disk))
	}
	if f.passwordFile != "" {
		if o.Password, err = readPasswordFile(f.passwordFile); err != nil {
			return found, badInput(fmt.Errorf("--password-file: %w", err))
		}
	}
	if list != "-" {
		file, err := os.Open(list)
		if err != nil {
			return found, badInput(fmt.Errorf("read the list: %w", err))
		}
		defer file.Close()
		o.List, o.ListName = file, list
	}
	return usecase.Discover(cmd.Context(), o)
}

// readPasswordFile drops only the line break at the end, since a space may be part of the password.
func readPasswordFile(path string) (secret.String, error) {
	const maxBytes = 4096
	text, err := textfile.Read(path, maxBytes)
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		// The name isn't repeated, as someone may have typed the password in its place.
		err = fmt.Errorf("the file can't be read: %w", pathErr.Err)
	}
	if err != nil {
		return secret.String{}, err
	}
	password := strings.TrimRight(string(text), "\r\n")
	if password == "" || !utf8.ValidString(password) || strings.ContainsFunc(password, unicode.IsControl) {
		return secret.String{}, errors.New("the file must hold only the password, as one line of UTF-8 text")
	}
	return secret.New(password), nil
}
