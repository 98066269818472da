package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm/ignition"
	"github.com/metalstrap/metalstrap/internal/handoff"
	"github.com/metalstrap/metalstrap/internal/release"
)

// bootstrapFlags say what runs in the bootstrap VM.
type bootstrapFlags struct {
	directory directoryFlags
	images    imageFlags
	binary    string
	reinstall bool
}

func (f *bootstrapFlags) register(flags *pflag.FlagSet) {
	flags.SortFlags = false
	f.directory.register(flags)
	f.images.register(flags)
	flags.StringVar(&f.binary, "binary", "", "the metalstrap `file` for the VM (default this one)")
	flags.BoolVar(&f.reinstall, "reinstall", false, "leave the saved journal behind, and install EVERY control-plane host again")
}

// options makes the checks that serve will make, since a mistake costs a boot there.
func (f *bootstrapFlags) options(cmd *cobra.Command, serveArgs []string) (o ignition.Options, err error) {
	o = ignition.Options{Flags: map[string]string{}, Files: map[string][]byte{}}
	if o.Directory, err = f.directory.load(cmd); err != nil {
		return o, err
	}
	o.Binary, err = ignition.ReadBinary(f.binary, o.Directory.Config.Architecture)
	if err = errors.Join(err, passImageFlags(&o, f.images.sources(o.Directory)), passServeFlags(&o, serveArgs)); err != nil {
		return o, badInput(err)
	}
	return o, nil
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

func passServeFlags(o *ignition.Options, args []string) error {
	var serve serveFlags
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	serve.register(flags)
	if err := flags.Parse(args); err != nil {
		return fmt.Errorf("after the --: %w; see 'metalstrap serve --help'", err)
	} else if flags.NArg() > 0 {
		return errors.New("after the --, every word must be a flag of serve or its value")
	}
	problems := []error{serve.checkForVM(o.Directory.Kubeconfig)}
	flags.Visit(func(flag *pflag.Flag) {
		if slices.Contains([]string{"release-image", "stream", "agent-image", "stall-timeout"}, flag.Name) {
			problems = append(problems, fmt.Errorf("--%s goes before the --", flag.Name))
		}
		problems = append(problems, ignition.CheckFlag(flag.Name))
		o.Flags[flag.Name] = flag.Value.String()
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			o.Flags[flag.Name] = strings.Join(list.GetSlice(), ",")
		}
	})
	if err := errors.Join(problems...); err != nil {
		return err
	}
	return errors.Join(
		passFile(o, "kubeconfig", serve.given.Kubeconfig, ignition.KubeconfigFile),
		passFile(o, "ironic-credentials", serve.ironic.credentialsFile, "ironic-credentials"),
		passFile(o, "ironic-ca", serve.ironic.authorityFile, "ironic-ca.pem"))
}

func (f *serveFlags) checkForVM(ownKubeconfig string) error {
	o, err := f.checked()
	if kubeconfig := cmp.Or(o.Kubeconfig, ownKubeconfig); kubeconfig != "" {
		err = errors.Join(err, handoff.CheckKubeconfig(kubeconfig))
	}
	return err
}
