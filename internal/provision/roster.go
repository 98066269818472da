package provision

import (
	"errors"
	"fmt"
	"maps"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/preflight"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// roster is one config and the owners of its hosts. It is never changed: a retry makes a new one.
type roster struct {
	// config has the planned hosts.
	config *installconfig.Config
	// owners has those of config.Hosts, in that order, and then those of hosts that have left the config.
	owners []*owner
	byID   map[host.ID]*owner
	// entries has each owner's entry. That of a host which has left the config has only an ID and a name.
	entries   map[host.ID]host.Host
	bootMACs  map[string]string
	ignitions map[host.Role]secret.String
	bmcs      bmc.Client
	// logins has every login that this run has been given, by its fingerprint.
	logins map[string]bmc.Access
}

// plan makes the roster for a config. It keeps the present owners, and makes new ones, which it doesn't start.
func (f *Fleet) plan(config *installconfig.Config, state journal.State) (*roster, error) {
	hosts, err := Plan(config.Hosts, state)
	if err != nil {
		return nil, err
	}
	r := &roster{
		config:    new(*config),
		byID:      map[host.ID]*owner{},
		entries:   map[host.ID]host.Host{},
		bootMACs:  map[string]string{},
		ignitions: map[host.Role]secret.String{},
		bmcs:      preflight.Checker{Config: config, Logins: &f.logins}.BMCClient(),
		logins:    map[string]bmc.Access{},
	}
	r.config.Hosts = hosts
	previous := f.roster.Load()
	if previous == nil {
		previous = &roster{}
	}
	maps.Copy(r.logins, previous.logins)

	add := func(h host.Host) {
		o := previous.byID[h.ID]
		if o == nil {
			o = newOwner(f, h.ID)
		}
		r.owners, r.byID[h.ID], r.entries[h.ID] = append(r.owners, o), o, h
	}
	for _, h := range hosts {
		add(h)
		err = errors.Join(err, f.learn(r, h))
	}
	for _, entry := range state.Entries() {
		// A server that we have booted must be put back even though its entry is gone.
		if r.byID[entry.ID] == nil && entry.Original != nil {
			add(host.Host{ID: entry.ID, Name: entry.Name, Role: host.Worker})
		}
	}
	for _, o := range previous.owners {
		if r.byID[o.id] == nil {
			add(host.Host{ID: o.id, Name: previous.entries[o.id].Name, Role: host.Worker})
		}
	}
	return r, err
}

// learn adds to the roster what is looked up by a host's MAC, login or role.
func (f *Fleet) learn(r *roster, h host.Host) (err error) {
	if h.BootMAC != "" {
		r.bootMACs[h.BootMAC] = h.Name
	}
	r.logins[f.loginFingerprint(h.BMC)] = h.BMC
	if !h.Install {
		return nil
	}
	// Ironic is given this password, and may repeat it.
	f.options.Redactor.Add(h.BMC.Password, secret.New(h.BMC.Username+":"+h.BMC.Password.Reveal()))
	if _, read := r.ignitions[h.Role]; !read && !f.options.Policy.InspectOnly {
		r.ignitions[h.Role], err = f.options.Ignition(h.Role)
	}
	return err
}

func (f *Fleet) loginFingerprint(access bmc.Access) string {
	return f.options.Journal.Key().Derive("login", access.Username, access.Password.Reveal())
}

// fingerprints needs the session for the URLs that the node is given. Without one, no decision turns on them.
func (f *Fleet) fingerprints(h host.Host, in *session) host.Fingerprints {
	key, address := f.options.Journal.Key(), h.BMC.Address.Text
	prints := host.Fingerprints{
		Identity: key.Derive("identity", address, h.BootMAC, string(h.NetworkConfig)),
		Login:    f.loginFingerprint(h.BMC),
	}
	prints.Account = key.Derive("account", address, prints.Login)
	urls := ""
	if in != nil && h.Install {
		offer := in.Site.Offer(h, 0)
		urls = fmt.Sprint(offer.IronicURL, in.bootOf(offer))
	}
	prints.Settings = key.Derive("settings", prints.Identity, prints.Account, h.Name, string(h.BootMode), h.Architecture,
		urls, fmt.Sprint(h.BMC.DisableCertificateVerification, f.options.Policy.WipeAllDisks))
	return prints
}

// accessTo finds the login for a server that we have booted, though the config may have been corrected since.
// It never guesses, as a wrong password can lock a stranger's account.
func (r *roster) accessTo(original *host.Original) (bmc.Access, error) {
	for _, h := range r.config.Hosts {
		if h.BMC.Address.Text == original.BMC {
			return h.BMC, nil
		}
	}
	access, known := r.logins[original.Login]
	if !known {
		return access, errors.New("its login is no longer in the config")
	}
	var err error
	access.Address, err = bmc.ParseAddress(original.BMC)
	access.DisableCertificateVerification = original.DisableCertificateVerification
	return access, err
}
