package usecase

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm"
	"github.com/metalstrap/metalstrap/internal/bootstrapvm/ignition"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/status"
	"github.com/metalstrap/metalstrap/internal/textfile"
)

// LocalStatusAddress is where a daemon on this machine answers by default.
const LocalStatusAddress = "127.0.0.1:6190"

// Target says which daemon to ask.
// With only Dir set, it is that directory's: in its bootstrap VM, else on this machine.
type Target struct {
	Dir, ConfigPath string
	// StateDir and CredentialsDir are the daemon's flags of those names.
	StateDir, CredentialsDir string
	// Listen is the HTTP address of a daemon on this machine, and Remote the HTTPS address of one elsewhere.
	Listen, Remote string
}

// Invocation is how the user's next commands reach the same daemon.
func (t Target) Invocation() status.Invocation {
	invocation := status.Invocation{Dir: t.Dir}
	add := func(flag, value string) {
		if value != "" {
			invocation.Flags = append(invocation.Flags, flag, value)
		}
	}
	add("--install-config", t.ConfigPath)
	add("--state-dir", t.StateDir)
	add("--credentials-dir", t.CredentialsDir)
	add("--remote", t.Remote)
	if t.Listen != LocalStatusAddress {
		add("--status-listen", t.Listen)
	}
	return invocation
}

// locator finds a target's daemon anew for each request, as a VM may come and go meanwhile. It creates no file.
type locator struct {
	Target
	folder  journal.Folder
	cluster identity
	// vm is the one that had the hosts at the last request. It remembers where it answered.
	vm *bootstrapvm.VM
	// installID is that of the last reply that was found to be of this directory's install.
	installID string
}

func newLocator(target Target) (*locator, error) {
	target.Listen = cmp.Or(target.Listen, LocalStatusAddress)
	folder, err := StateFolder(target.StateDir, target.Dir)
	return &locator{Target: target, folder: folder, cluster: identify(target)}, err
}

// ask returns the daemon and its status. An error that wraps status.ErrUnreachable may pass.
func (l *locator) ask(ctx context.Context) (status.Endpoint, status.Status, error) {
	endpoint, err := l.endpoint(ctx)
	if err != nil {
		return endpoint, status.Status{}, err
	}
	current, err := endpoint.Status(ctx)
	if err == nil {
		err = l.checkOurs(endpoint, current)
	}
	if err != nil {
		return endpoint, status.Status{}, err
	}
	return endpoint, current, nil
}

// checkOurs fails for the daemon of another cluster, or of an install that --reinstall has replaced.
func (l *locator) checkOurs(endpoint status.Endpoint, current status.Status) error {
	const advice = "Pass that daemon's --dir, or name this directory's daemon with --status-listen or --remote"
	if !l.cluster.matches(current.Cluster, current.InfraID) {
		return fmt.Errorf("the daemon at %s installs another cluster, %s (%s), and the directory %s is that of %s. %s",
			endpoint, current.Cluster, cmp.Or(current.InfraID, "no infraID"), l.Dir, l.cluster.InfraID, advice)
	}
	if current.InstallID == l.installID {
		return nil
	}
	if state, _ := l.folder.Read(); state.Replaced.HasInstall(current.InstallID) {
		return fmt.Errorf("the daemon at %s runs an earlier install, which --reinstall has replaced. %s", endpoint, advice)
	}
	l.installID = current.InstallID
	return nil
}

func (l *locator) endpoint(ctx context.Context) (status.Endpoint, error) {
	if l.Remote == "" && l.Listen == LocalStatusAddress {
		if err := l.findVM(); err != nil {
			return status.Endpoint{}, err
		}
		if l.vm != nil {
			return l.vm.Endpoint(ctx)
		}
		if address := l.ignitedAddress(); address.IsValid() {
			return bootstrapvm.EndpointAt(address, l.folder), nil
		}
	}
	endpoint := status.Endpoint{Address: l.Listen, CredentialsDir: l.credentialsDir()}
	if l.Remote != "" {
		endpoint.Address, endpoint.Remote = withRemotePort(l.Remote), true
	}
	if parsed, err := url.Parse(endpoint.String()); err != nil || parsed.Host != endpoint.Address || parsed.Port() == "" {
		return endpoint, badInput("%q is not an address and a port, such as 127.0.0.1:6190 or [::1]:6190",
			cmp.Or(l.Remote, l.Listen))
	}
	return endpoint, nil
}

func (l *locator) credentialsDir() string { return cmp.Or(l.CredentialsDir, string(l.folder)) }

func (l *locator) findVM() error {
	vm, err := bootstrapvm.Open(l.folder)
	switch {
	case errors.Is(err, bootstrapvm.ErrNoVM), err == nil && !vm.HoldsJournal():
		l.vm = nil
	case err != nil:
		return err
	case l.vm == nil || l.vm.Machine.UUID != vm.Machine.UUID:
		l.vm = vm
	}
	return nil
}

// ignitedAddress is the static address of a machine that something else booted with the output of
// 'metalstrap ignition'. That leaves a token in a state folder where no daemon has run.
func (l *locator) ignitedAddress() netip.Addr {
	if !l.folder.Has(journal.StatusTokenFile) || l.folder.Has(journal.FileName) {
		return netip.Addr{}
	}
	directory, err := installconfig.Load(l.Dir, l.ConfigPath)
	if err != nil || directory.Problems.HasErrors() {
		return netip.Addr{}
	}
	network, _ := ignition.Expected(directory)
	return network.StaticIP
}

// lastStatus returns the status with which a daemon on this machine ended, if that is the latest word on this
// directory's cluster: the journal beside it is of the same install, and no other run has begun since.
func (l *locator) lastStatus() (status.Status, bool) {
	last, err := status.ReadLast(l.folder)
	if err != nil || l.Remote != "" {
		return status.Status{}, false
	}
	state, current := l.folder.Latest(l.Dir)
	sameInstall := last.InstallID == "" || last.InstallID == state.InstallID
	if !current || !sameInstall || !l.cluster.matches(last.Cluster, state.Cluster.InfraID) {
		return status.Status{}, false
	}
	return last, true
}

func withRemotePort(address string) string {
	bare := strings.Trim(address, "[]")
	if _, err := netip.ParseAddr(bare); err == nil || !strings.Contains(address, ":") {
		return net.JoinHostPort(bare, strconv.Itoa(ignition.StatusPort))
	}
	return address
}

// identity is the cluster of an install directory. It is zero for a directory that names none.
type identity struct {
	ClusterName string `json:"clusterName"`
	InfraID     string `json:"infraID"`
}

// identify prefers metadata.json, which is still there when openshift-install has consumed the config.
func identify(target Target) (cluster identity) {
	text, err := textfile.Read(filepath.Join(target.Dir, "metadata.json"), 1<<20)
	if err == nil && json.Unmarshal(text, &cluster) == nil && cluster.InfraID != "" {
		return cluster
	}
	directory, err := installconfig.Load(target.Dir, target.ConfigPath)
	if err != nil {
		return identity{}
	}
	return identity{ClusterName: directory.Config.ClusterName, InfraID: directory.InfraID}
}

// matches goes by the cluster's name where there is no infraID, which a daemon of the first release doesn't give.
func (i identity) matches(domain, infraID string) bool {
	if i.InfraID != "" && infraID != "" {
		return i.InfraID == infraID
	}
	return i.ClusterName == "" || strings.HasPrefix(domain, i.ClusterName+".")
}
