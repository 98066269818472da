package cli

import (
	"cmp"
	"encoding/json"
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
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/release"
	"github.com/metalstrap/metalstrap/internal/usecase"
)

// bootstrapFlags say what runs in the bootstrap VM.
type bootstrapFlags struct {
	// own is the flags of serve that go before the --.
	own    serveFlags
	binary string
}

// imageFlagNames names the flags of serve that go only before the --, as this machine fetches the images too.
func imageFlagNames() []string {
	return []string{"release-image", "stream", "agent-image", "stall-timeout"}
}

// planFlagNames names the flags of serve that may stand on either side of the --.
func planFlagNames() []string { return []string{"workers", "strict", "take-over", "wipe"} }

func (f *bootstrapFlags) register(flags *pflag.FlagSet) {
	local := []string{"dir", "install-config", "cache-dir"}
	f.own.borrow(flags, slices.Concat(local, imageFlagNames(), planFlagNames(), []string{"reinstall"})...)
	flags.StringVar(&f.binary, "binary", "", "the metalstrap `binary` for the VM (default this one)")
}

// request makes the checks that serve will make, since a mistake costs a boot there.
// inVM says that the machine is that of 'vm create'.
func (f *bootstrapFlags) request(
	cmd *cobra.Command, args []string, inVM bool, options ...installconfig.Option,
) (usecase.BootstrapRequest, error) {
	o := ignition.Options{Flags: map[string]string{}, Files: map[string][]byte{}}
	request, err := passServeFlags(cmd, &o, slices.Concat(passedOn(cmd.Flags(), planFlagNames()), args))
	directory, loadErr := f.own.directory.load(cmd, slices.Concat(request.LoadOptions(), options)...)
	if loadErr != nil {
		return usecase.BootstrapRequest{}, badInput(errors.Join(err, loadErr))
	}
	o.Directory, request.Directory = directory, directory
	request.Sources, request.Reinstall = f.own.images.sources(directory), f.own.given.Reinstall

	var binaryErr, kubeconfigErr error
	o.Binary, binaryErr = ignition.ReadBinary(f.binary, directory.Config.Architecture)
	if kubeconfig := cmp.Or(request.Kubeconfig, directory.Kubeconfig); kubeconfig != "" {
		kubeconfigErr = handoff.CheckKubeconfig(kubeconfig)
	}
	err = errors.Join(err, binaryErr, kubeconfigErr, passImageFlags(&o, request.Sources), f.passInvocation(&o, inVM))
	if err != nil {
		return usecase.BootstrapRequest{}, badInput(err)
	}
	return usecase.BootstrapRequest{Request: request, Ignition: o}, nil
}

// passedOn returns those of the named flags that stand before the --, as arguments for serve.
func passedOn(flags *pflag.FlagSet, names []string) (args []string) {
	given := givenFlags(flags)
	for _, name := range names {
		if value, found := given[name]; found {
			args = append(args, "--"+name+"="+value)
		}
	}
	return args
}

func (f *bootstrapFlags) passInvocation(o *ignition.Options, inVM bool) error {
	invocation := f.own.directory.absolute().Invocation()
	invocation.InVM = inVM
	text, err := json.Marshal(invocation)
	o.Flags[invocationFlag] = string(text)
	return err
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
	given := givenFlags(flags)
	// --forget acts once, on the journal that goes into the VM.
	delete(given, "forget")
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if slices.Contains(imageFlagNames(), name) {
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
		passFile(o, "ironic-ca", serve.ironic.caFile, "ironic-ca.pem"))
}
