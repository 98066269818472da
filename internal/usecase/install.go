package usecase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/installer"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/status"
)

// InstallOptions is a request to take an install directory from its config to a running cluster.
type InstallOptions struct {
	Dir, ConfigPath string
	// Installer names openshift-install. By default it is the one that the install began with, else the one on PATH.
	Installer string
	// Reinstall sets the journal aside, once: the runs that resume that install don't do so again.
	Reinstall bool
	// BlockedTimeout is how long the install waits for a person, while nothing can go on without one.
	BlockedTimeout time.Duration
	// Version is that of this program.
	Version string
	// Load reads the directory as it is now, with the options. releaseImage, if set, is the default of that flag.
	Load    func(releaseImage string, options ...installconfig.Option) (CreateVMOptions, error)
	Display InstallDisplay
}

// InstallDisplay shows an install to the user.
type InstallDisplay interface {
	Observer
	// Settled shows the status with which the following of the hosts has ended.
	Settled(status.Status) error
	Begin(Stage)
	End(StageTime)
	Say(string)
	// Findings shows the outcome of the preflight checks.
	Findings([]finding.Finding)
	// Confirm shows the plan, and fails unless the user agrees to it.
	Confirm(InstallPlan) error
}

// StageTime is how long a stage took. For one that the VM or the cluster does, that includes the time between runs.
type StageTime struct {
	Stage   Stage   `json:"stage"`
	Seconds float64 `json:"seconds"`
}

// InstallResult is a cluster that is ready.
type InstallResult struct {
	// AlreadyInstalled means that an earlier run finished this cluster, and this one changed nothing.
	AlreadyInstalled bool `json:"alreadyInstalled"`
	// ConsoleURL is empty for a cluster without a console.
	ConsoleURL   string      `json:"consoleURL"`
	Kubeconfig   string      `json:"kubeconfig"`
	PasswordFile string      `json:"kubeadminPasswordFile"`
	Stages       []StageTime `json:"stages"`
}

// installation is one run of Install.
type installation struct {
	InstallOptions
	installFacts
	folder  journal.Folder
	secrets []secret.String
	// vm is what Load last returned.
	vm CreateVMOptions
}

// Install makes the checks, asks, creates the Ignition configs and the bootstrap VM, and follows the cluster until it
// is ready. It may be killed at any moment: the next run resumes, and repeats no stage that has changed anything.
// With an error, the result has only the times of the stages that have ended.
func Install(ctx context.Context, o InstallOptions) (InstallResult, error) {
	in := &installation{InstallOptions: o, folder: journal.Local(o.Dir)}
	// A mistyped directory must not be given a state folder.
	directory, err := installconfig.Load(o.Dir, o.ConfigPath, installconfig.IgnoreGenerated())
	if err != nil {
		return InstallResult{}, InputError{err}
	}
	if directory.Config != nil {
		in.secrets = directory.Config.Secrets()
	}
	lock, err := in.folder.LockInstall()
	if err != nil {
		return InstallResult{}, err
	}
	defer lock.Close()
	if in.installFacts, err = readInstallFacts(in.target(), o.Reinstall); err != nil {
		return InstallResult{}, err
	}
	point, err := in.resumePoint()
	if err != nil {
		return InstallResult{}, err
	}
	if err := in.runFrom(ctx, point); err != nil {
		return InstallResult{Stages: in.stageTimes()}, in.explain(ctx, err)
	}
	dir, err := filepath.Abs(o.Dir)
	return InstallResult{
		AlreadyInstalled: point == finished, ConsoleURL: in.record.ConsoleURL, Stages: in.stageTimes(),
		Kubeconfig: filepath.Join(dir, installer.KubeconfigFile), PasswordFile: filepath.Join(dir, installer.PasswordFile),
	}, err
}

func (in *installation) target() Target { return Target{Dir: in.Dir, ConfigPath: in.ConfigPath} }

func (in *installation) runFrom(ctx context.Context, point resumePoint) error {
	var steps []func(context.Context) error
	hosts := []func(context.Context) error{in.createVM, in.followHosts}
	waits := []func(context.Context) error{in.waitForBootstrap, in.destroyVM, in.waitForCluster}
	switch point {
	case fromTheChecks, fromTheChecksAgain:
		start := &installStart{installation: in, startsAgain: point == fromTheChecksAgain}
		steps = slices.Concat(append(steps, start.check, start.createIgnition), hosts, waits)
	case fromTheVM:
		steps = slices.Concat(append(steps, in.resumeWithVM), hosts, waits)
	case fromTheWaits:
		steps = slices.Concat(append(steps, in.checkJournal), waits)
	case finished:
		steps = append(steps, in.checkJournal)
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// explain adds the way out that a user of 'install' has.
func (in *installation) explain(ctx context.Context, err error) error {
	switch cause := causeOf(err); {
	case ctx.Err() != nil:
		return fmt.Errorf("the install is not done, and this run has ended: %w. What has been started goes on, "+
			"and the same command resumes", context.Cause(ctx))
	case errors.Is(err, installer.ErrInvalidInput):
		return InputError{err}
	case cause == BootstrapGone, cause == JournalRefused && in.reinstallHasActed():
		return fmt.Errorf("%w.\nTo start afresh with 'install', whose --reinstall acts only once, first run: %s",
			err, in.invocation.Command("destroy"))
	default:
		return err
	}
}

// stage does the work, and records its beginning and its end. The work of one that is done is still repeated, but
// quietly: the caller skips it where that would be wrong.
func (in *installation) stage(stage Stage, work func() error) error {
	if in.record.isDone(stage) {
		return work()
	}
	began := in.record.Stages[stage].Began
	if began.IsZero() || !stage.goesOnWithoutUs() {
		began = time.Now()
	}
	in.record.Stages[stage] = span{Began: began}
	if err := in.record.save(in.folder); err != nil {
		return err
	}
	in.Display.Begin(stage)
	if err := work(); err != nil {
		return err
	}
	in.record.Stages[stage] = span{Began: began, Ended: time.Now()}
	if err := in.record.save(in.folder); err != nil {
		return err
	}
	in.Display.End(in.timeOf(stage))
	return nil
}

func (in *installation) timeOf(stage Stage) StageTime {
	times := in.record.Stages[stage]
	return StageTime{stage, times.Ended.Sub(times.Began).Round(time.Millisecond).Seconds()}
}

func (in *installation) stageTimes() []StageTime {
	times := []StageTime{}
	for _, stage := range Stages() {
		if in.record.isDone(stage) {
			times = append(times, in.timeOf(stage))
		}
	}
	return times
}

// program finds openshift-install. Once a host is booted, the release is settled, and so the same program is preferred.
func (in *installation) program() (installer.Program, error) {
	name := in.Installer
	if _, err := os.Stat(in.record.Installer); err == nil {
		name = cmp.Or(name, in.record.Installer)
	}
	path, err := installer.Find(name)
	if err != nil {
		return installer.Program{}, InputError{err}
	}
	in.record.Installer = path
	return installer.Program{
		Path: path, PIDFile: in.folder.Path(journal.InstallerDir + ".pid"), Say: in.Display.Say,
		Secrets: in.secrets,
	}, nil
}

// resumeWithVM says what the VM doesn't know of, as it keeps the config and the flags that it was made with.
func (in *installation) resumeWithVM(context.Context) (err error) {
	if in.vm, err = in.Load(""); err != nil {
		return err
	}
	in.vm.Reinstall = false
	startAfresh := fmt.Sprintf("run `%s` and install again", in.invocation.Command("destroy"))
	in.warnOfChangedSettings(in.vm.Directory)
	_, hosts := configFingerprints(in.vm.Directory)
	if in.record.Hosts != "" && in.record.Hosts != hosts && !in.record.isDone(StageHosts) {
		in.Display.Say(fmt.Sprintf("The hosts' entries have changed since the bootstrap VM was made. "+
			"If no retry has sent them to it yet, run `%s`", in.invocation.Command("retry", "--all")))
	}
	if !in.record.isDone(StageHosts) && hasProblem(in.vm.Directory, installconfig.CertificatesExpired) {
		in.Display.Say("warning: the certificates in bootstrap.ign have expired, so masters that have not joined yet " +
			"never will. For new ones, " + startAfresh)
	}
	if changed := in.changedFlags(); len(changed) > 0 {
		in.Display.Say(fmt.Sprintf("warning: the bootstrap VM keeps the flags that it was made with, so %s has no "+
			"effect now. 'metalstrap retry' takes --take-over and --wipe; for any other, %s",
			strings.Join(changed, ", "), startAfresh))
	}
	return nil
}

func (in *installation) warnOfChangedSettings(directory *installconfig.Directory) {
	if settings, _ := configFingerprints(directory); in.record.Settings != "" && in.record.Settings != settings {
		in.Display.Say(fmt.Sprintf("warning: the config's settings have changed since this install began, and its cluster "+
			"keeps the old ones. To install with the new ones, first run `%s`", in.invocation.Command("destroy")))
	}
}

// configFingerprints tells the hosts' entries, which a retry can correct, from the settings that are in the Ignition
// configs for good. Both depend on the pull secret, so that neither can be used to guess a BMC's password.
func configFingerprints(directory *installconfig.Directory) (settings, hosts string) {
	var config map[string]any
	// The config has been read as YAML already.
	_ = yaml.Unmarshal([]byte(directory.ConfigText.Reveal()), &config)
	platform, _ := config["platform"].(map[string]any)
	baremetal, _ := platform["baremetal"].(map[string]any)
	hosts = directory.Config.PullSecret.Derive(fmt.Sprint(baremetal["hosts"]))
	delete(baremetal, "hosts")
	return directory.Config.PullSecret.Derive(fmt.Sprint(config)), hosts
}

// changedFlags leaves out a flag that is not given, so that a bare 'install' resumes without a word.
func (in *installation) changedFlags() (names []string) {
	given := flagFingerprints(in.vm)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if in.record.Flags != nil && in.record.Flags[name] != given[name] {
			names = append(names, "--"+name)
		}
	}
	return names
}

// flagFingerprints hides the values, as a URL among them may hold a password.
func flagFingerprints(vm CreateVMOptions) map[string]string {
	prints := map[string]string{}
	for name, value := range vm.Ignition.Flags {
		prints[name] = fingerprint(value)
	}
	return prints
}

// checkJournal makes sure that the install which has got this far is that of this config, and is the latest.
func (in *installation) checkJournal(context.Context) error {
	directory, err := Load(in.Dir, in.ConfigPath, in.Display.Say)
	if err != nil {
		return err
	}
	g := guard{Request: Request{Folder: in.folder, Say: in.Display.Say}}
	g.Directory = directory
	j, err := g.openJournal(journal.Preview)
	if err != nil {
		return err
	}
	in.warnOfChangedSettings(directory)
	in.record.belongTo(j.State().InstallID)
	return g.checkOffline(j)
}

// createVM only starts a VM that exists, which is needed if its libvirt host has been restarted.
func (in *installation) createVM(ctx context.Context) error {
	return in.stage(StageCreateVM, func() error {
		if !in.vmHasHosts {
			in.record.Settings, in.record.Hosts = configFingerprints(in.vm.Directory)
			in.record.Flags = flagFingerprints(in.vm)
			if err := in.record.save(in.folder); err != nil {
				return err
			}
		}
		if _, err := CreateVM(ctx, in.vm); err != nil {
			return err
		}
		if state, _ := in.folder.Read(); state.InstallID != "" {
			in.record.belongTo(state.InstallID)
		}
		return nil
	})
}

func (in *installation) destroyVM(ctx context.Context) error {
	return in.stage(StageDestroyVM, func() error {
		_, err := DestroyVM(ctx, DestroyVMOptions{Dir: in.Dir, Say: in.Display.Say})
		return err
	})
}
