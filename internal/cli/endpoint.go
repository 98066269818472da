package cli

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm"
	"github.com/metalstrap/metalstrap/internal/bootstrapvm/ignition"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/status"
)

const localStatusAddress = "127.0.0.1:6190"

// endpointFlags find a running daemon.
type endpointFlags struct {
	directory      directoryFlags
	givenStateDir  string
	credentialsDir string
	listen         string
	remote         string
	vm             *bootstrapvm.VM
}

func (f *endpointFlags) register(flags *pflag.FlagSet) {
	f.directory.register(flags)
	flags.StringVar(&f.listen, "status-listen", localStatusAddress, "the `address:port` of a daemon on this machine")
	flags.StringVar(&f.remote, "remote", "", fmt.Sprintf("the `address[:port]` of a daemon's HTTPS port on another machine (default port %d)", ignition.StatusPort))
	flags.StringVar(&f.givenStateDir, "state-dir", "", "the daemon's state `folder` (default $STATE_DIRECTORY, else DIR/.metalstrap)")
	flags.StringVar(&f.credentialsDir, "credentials-dir", "", "the `folder` with the daemon's token and authority (default the state folder)")
}

func (f *endpointFlags) stateDir() (journal.Folder, error) {
	return stateDir(f.givenStateDir, f.directory.dir)
}

// endpoint picks the daemon to ask. It is called before each request, and creates no file.
// An error that wraps status.ErrAway is one that --wait rides out.
func (f *endpointFlags) endpoint(ctx context.Context) (status.Endpoint, error) {
	state, err := f.stateDir()
	if err != nil {
		return status.Endpoint{}, err
	}
	if f.remote == "" && f.listen == localStatusAddress {
		if vm, err := f.currentVM(state); err != nil {
			return status.Endpoint{}, err
		} else if vm != nil {
			return vm.Endpoint(ctx)
		} else if address := f.ignitedAddress(state); address.IsValid() {
			return bootstrapvm.EndpointAt(address, state), nil
		}
	}
	endpoint := status.Endpoint{Address: f.listen, CredentialsDir: cmp.Or(f.credentialsDir, string(state))}
	if f.remote != "" {
		endpoint.Address, endpoint.Remote = withRemotePort(f.remote), true
	}
	if parsed, err := url.Parse(endpoint.String()); err != nil || parsed.Host != endpoint.Address || parsed.Port() == "" {
		return endpoint, badInput(fmt.Errorf("%q is not an address and a port, such as 127.0.0.1:6190 or [::1]:6190", cmp.Or(f.remote, f.listen)))
	}
	return endpoint, nil
}

func withRemotePort(address string) string {
	bare := strings.Trim(address, "[]")
	if _, err := netip.ParseAddr(bare); err == nil || !strings.Contains(address, ":") {
		return net.JoinHostPort(bare, strconv.Itoa(ignition.StatusPort))
	}
	return address
}
