package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm/ignition"
	"github.com/metalstrap/metalstrap/internal/handoff"
	"github.com/metalstrap/metalstrap/internal/release"
	"github.com/metalstrap/metalstrap/internal/usecase"
)

// bootstrapFlags say what runs in the bootstrap VM.
type bootstrapFlags struct {
	// own is the flags of serve that go before the --.
	own    serveFlags
	binary string
}

// flagsBeforeDash names the flags of serve that act on this machine as well as in the VM.
func flagsBeforeDash() []string {
	return []string{"release-image", "stream", "agent-image", "stall-timeout", "take-over"}
}

func (f *bootstrapFlags) register(flags *pflag.FlagSet) {
	names := slices.Concat([]string{"dir", "install-config", "cache-dir"}, flagsBeforeDash(), []string{"reinstall"})
	f.own.borrow(flags, names...)
	flags.StringVar(&f.binary, "binary", "", "the metalstrap `file` for the VM (default this one)")
}

// request makes the checks that serve will make, since a mistake costs a boot there.
func (f *bootstrapFlags) request(cmd *cobra.Command, serveArgs []string) (usecase.BootstrapRequest, error) {
	directory, err := f.own.directory.load(cmd)
	if err != nil {
		return usecase.BootstrapRequest{}, err
	}
	sources := f.own.images.sources(directory)
	o := ignition.Options{Directory: directory, Flags: map[string]string{}, Files: map[string][]byte{}}
	o.Binary, err = ignition.ReadBinary(f.binary, directory.Config.Architecture)
	request, serveErr := passServeFlags(cmd, &o, serveArgs)
	if err = errors.Join(err, passImageFlags(&o, sources), serveErr); err != nil {
		return usecase.BootstrapRequest{}, badInput(err)
	}
	request.Directory, request.Sources, request.Reinstall = directory, sources, f.own.given.Reinstall
	request.Policy.TakeOver = f.own.given.Policy.TakeOver
	if len(request.Policy.TakeOver) > 0 {
		o.Flags["take-over"] = strings.Join(request.Policy.TakeOver, ",")
	}
	return usecase.BootstrapRequest{Request: request, Ignition: o}, nil
}

func passImageFlags(o *ignition.Options, sources release.Sources) error {
	if err := sources.Check(); err != nil {
		return err
	}
	// The VM has no bootstrap.ign to find it in, and needs it for Ironic even if both images are overridden.
	if reference, err := sources.Release(); err == nil {
		o.Flags["release-image"] = strings.TrimSpace(reference)
	}
	if sources.AgentImage != "" {
		o.Flags["agent-image"] = strings.TrimSpace(sources.AgentImage)
	}
	if sources.StallTimeout != release.DefaultStallTimeout {
		o.Flags["stall-timeout"] = sources.StallTimeout.String()
	}
	if strings.Contains(sources.Stream, "://") || slices.Contains(release.StreamNames(), sources.Stream) {
		o.Flags["stream"] = sources.Stream
		return nil
	}
	return passFile(o, "stream", sources.Stream, "stream.json")
}

// passFile copies a flag's file, if it names one, into the VM.
func passFile(o *ignition.Options, flag, file, name string) (err error) {
	if file != "" {
		o.Flags[flag] = path.Join(ignition.InstallDir, name)
		o.Files[name], err = os.ReadFile(file)
	}
	return err
}

// passServeFlags reads the flags after the --, and returns the request that they make.
func passServeFlags(cmd *cobra.Command, o *ignition.Options, args []string) (usecase.Request, error) {
	var serve serveFlags
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	serve.register(flags)
	if err := flags.Parse(args); err != nil {
		return usecase.Request{}, fmt.Errorf("after the --: %w; see 'metalstrap serve --help'", err)
	}
	if flags.NArg() > 0 {
		return usecase.Request{}, errors.New("after the --, every word must be a flag of serve or its value")
	}
	request, err := serve.checked(cmd)
	problems := []error{err}
	if kubeconfig := cmp.Or(request.Kubeconfig, o.Directory.Kubeconfig); kubeconfig != "" {
		problems = append(problems, handoff.CheckKubeconfig(kubeconfig))
	}
	given := givenFlags(flags)
	// --forget acts once, on the journal that goes into the VM.
	delete(given, "forget")
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if slices.Contains(flagsBeforeDash(), name) {
			problems = append(problems, fmt.Errorf("--%s goes before the --", name))
		}
		problems = append(problems, ignition.CheckFlag(name))
	}
	if err := errors.Join(problems...); err != nil {
		return request, err
	}
	maps.Copy(o.Flags, given)
	return request, errors.Join(
		passFile(o, "kubeconfig", request.Kubeconfig, ignition.KubeconfigFile),
		passFile(o, "ironic-credentials", serve.ironic.credentialsFile, "ironic-credentials"),
		passFile(o, "ironic-ca", serve.ironic.authorityFile, "ironic-ca.pem"))
}
