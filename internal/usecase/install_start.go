package usecase

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/installer"
	"github.com/metalstrap/metalstrap/internal/journal"
)

// InstallPlan is what the user is asked to agree to.
type InstallPlan struct {
	Cluster string `json:"cluster"`
	// Reinstall means that a cluster on these servers is overwritten, even one that is running.
	Reinstall bool            `json:"reinstall"`
	Hosts     []PlannedServer `json:"hosts"`
}

// PlannedServer is a host's plan, with the server that its BMC has shown.
type PlannedServer struct {
	PlannedHost
	BMCAddress string `json:"bmcAddress"`
	// System is empty where the BMC was not read.
	System bmc.System `json:"system"`
	// TakeOver means that the server is restarted and overwritten even if it is running.
	TakeOver  bool `json:"takeOver,omitempty"`
	PoweredOn bool `json:"poweredOn"`
}

// fingerprint leaves out the power, and what is known of the servers that are left alone: neither changes the plan.
func (p InstallPlan) fingerprint() string {
	p.Hosts = slices.DeleteFunc(slices.Clone(p.Hosts), func(s PlannedServer) bool { return s.Disk == "" })
	for i := range p.Hosts {
		// The Machine's name has the infraID, which comes with the Ignition configs.
		p.Hosts[i].PoweredOn, p.Hosts[i].Machine = false, ""
	}
	return fingerprint(p)
}

func fingerprint(plainValues ...any) string {
	// Plain values can always be encoded.
	text, _ := json.Marshal(plainValues)
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

// installStart is the stages before the VM, which change no server.
type installStart struct {
	*installation
	// startsAgain means that --reinstall is to act.
	startsAgain bool
	// areUsers means that the user has made the Ignition configs.
	areUsers bool

	// The rest is set only if the Ignition configs are to be made.
	needsIgnition bool
	manifests     installer.Manifests
	inputs        string
}

// check validates and runs the preflight checks, and has the user agree to the plan. Where the Ignition configs are to
// be made, it does so without them, so that their day doesn't run while the rack is put right.
func (s *installStart) check(ctx context.Context) error {
	began := time.Now()
	s.record.Stages = map[Stage]span{StageIgnition: s.record.Stages[StageIgnition]}
	s.Display.Begin(StageCheck)
	if err := s.loadForChecks(ctx); err != nil {
		return err
	}
	g := s.vm.guard()
	// A daemon that has the hosts is only a warning to the preflight checks.
	if _, err := g.openJournal(journal.Preview); err != nil {
		return err
	}
	report, err := g.preflight(ctx)
	if len(report.Hosts) > 0 {
		s.Display.Findings(report.Findings)
	}
	if err != nil && s.areUsers && g.checkDirectory().HasErrors() {
		return fmt.Errorf("%w\nThese Ignition configs are not of install's making, so it leaves them alone. For new ones, "+
			"put back any manifests of your own, and first run: %s", err, s.invocation.Command("destroy"))
	} else if err != nil {
		return refusalAmong(report.Findings, err)
	}
	s.record.Stages[StageCheck] = span{Began: began, Ended: time.Now()}
	s.Display.End(s.timeOf(StageCheck))
	return s.agree(s.planOf(g, report))
}

// refusalAmong gives a refusal of the guard the exit code that it has in 'vm create'.
func refusalAmong(findings []finding.Finding, err error) error {
	for _, f := range findings {
		if f.Severity == finding.Error && (f.Check == checkJournal || f.Check == checkCluster) {
			return refuse(f.Cause, "%s", f.Message)
		}
	}
	return err
}

func (s *installStart) loadForChecks(ctx context.Context) error {
	program, err := s.program()
	if err != nil {
		return err
	}
	present := installer.Present(s.Dir)
	isWhole := slices.Contains(present, installer.BootstrapFile)
	made := s.record.Ignition
	areOurs := made != nil && (!isWhole || made.Bootstrap == installer.BootstrapSum(s.Dir))
	switch {
	case len(present) > 0 && !areOurs && (!isWhole || !slices.Contains(present, installer.KubeconfigFile)):
		return badInput("%s has %s, but not both %s and %s. Finish with 'openshift-install create ignition-configs', or "+
			"have install make them all anew, after: %s", s.Dir, strings.Join(present, ", "), installer.BootstrapFile,
			installer.KubeconfigFile, s.invocation.Command("destroy"))
	case isWhole && !areOurs:
		// The installer has consumed the manifests that the user gave it, so only the user can make these again.
		s.record.Ignition, s.areUsers = nil, true
		return s.load("")
	case isWhole && s.mayHaveBegun && !s.startsAgain:
		return s.load("")
	}
	release, err := s.readInputs(ctx, program)
	if err != nil {
		return err
	}
	if isWhole {
		reason := s.whyOutdated()
		if reason == "" {
			return s.load("")
		}
		s.Display.Say("The Ignition configs will be made again, as " + reason + ".")
	}
	s.needsIgnition = true
	if !s.mayHaveBegun && !s.startsAgain && s.state.InstallID != "" {
		if err := s.dropUnusedJournal(ctx); err != nil {
			return err
		}
	}
	return s.load(release, installconfig.IgnoreGenerated())
}

func (s *installStart) load(release string, options ...installconfig.Option) (err error) {
	s.vm, err = s.Load(release, options...)
	s.vm.Reinstall = s.startsAgain
	return err
}

// readInputs reads what the Ignition configs are made from, and returns the release image.
func (s *installStart) readInputs(ctx context.Context, program installer.Program) (string, error) {
	release, err := program.Release(ctx)
	if err != nil {
		return "", InputError{err}
	}
	directory, err := installconfig.Load(s.Dir, s.ConfigPath, installconfig.IgnoreGenerated())
	if err != nil {
		return "", InputError{err}
	}
	if s.manifests, err = installer.ReadManifests(s.Dir); err != nil {
		return "", BadInputUnlessMachine(err)
	}
	s.inputs = directory.ConfigText.Derive(s.manifests.Fingerprint(), release)
	return release, nil
}

// whyOutdated says why Ignition configs of our making won't do, or nothing if they will.
func (s *installStart) whyOutdated() string {
	isUsed := s.record.Ignition.Inputs == "" || s.record.InstallID != "" ||
		s.mayHaveBegun && s.state.Cluster.InfraID == s.infraID
	switch {
	case s.startsAgain && isUsed:
		return "they are those of the cluster that is to be replaced"
	case s.record.Ignition.Inputs != s.inputs:
		return "the config, a manifest or the installer has changed"
	}
	directory, err := installconfig.Load(s.Dir, s.ConfigPath)
	if err == nil && hasProblem(directory, installconfig.CertificatesExpired, installconfig.CertificatesExpiring) {
		return "their certificates have expired, or soon will"
	}
	return ""
}

func hasProblem(directory *installconfig.Directory, causes ...finding.Cause) bool {
	problems := directory.Check(installconfig.CheckOptions{Now: time.Now()})
	return slices.ContainsFunc(problems, func(p installconfig.Problem) bool { return slices.Contains(causes, p.Cause) })
}

// dropUnusedJournal removes what a failed 'vm create' left, which is tied to the infraID of the old files.
// No host has been booted, so nothing is forgotten.
func (s *installStart) dropUnusedJournal(ctx context.Context) error {
	lock, err := s.folder.Lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	if _, err := DestroyVM(ctx, DestroyVMOptions{Dir: s.Dir, Say: s.Display.Say}); err != nil {
		return err
	}
	if s.folder.WasLastUsedWith(s.Dir) {
		if err := journal.RemovePointer(s.Dir); err != nil {
			return err
		}
	}
	s.state = journal.State{}
	return s.folder.SetAside(filepath.Join(datedPath(s.Dir, "replaced", ""), setAsideState))
}

func (s *installStart) planOf(g *guard, report PreflightReport) InstallPlan {
	plan := InstallPlan{Cluster: g.config.ClusterName + "." + g.config.BaseDomain, Reinstall: s.startsAgain}
	for i, h := range g.config.Hosts {
		server := PlannedServer{PlannedHost: report.Hosts[i], BMCAddress: h.BMC.Address.Text}
		server.TakeOver = !server.Installed && g.Policy.MayTakeOver(h.Name)
		if survey := report.Surveys[h.Name]; survey != nil {
			server.System, server.PoweredOn = survey.System, survey.PoweredOn
		}
		plan.Hosts = append(plan.Hosts, server)
	}
	return plan
}

// agree asks unless the user has agreed to this plan in a run that has not got as far as a VM.
func (s *installStart) agree(plan InstallPlan) error {
	record := &s.record
	if record.Plan == plan.fingerprint() && record.InstallID == "" {
		s.Display.Say("The plan is the one that you have agreed to.")
	} else if err := s.Display.Confirm(plan); err != nil {
		return err
	}
	record.Plan, record.Destroy, record.InstallID = plan.fingerprint(), nil, ""
	if s.startsAgain {
		record.Reinstall = &reinstallConsent{Replaces: s.state.InstallID}
	} else if !s.reinstallHasActed() {
		record.Reinstall = nil
	}
	if s.needsIgnition {
		delete(record.Stages, StageIgnition)
		if record.Ignition != nil {
			record.Ignition.Inputs = ""
		}
	}
	return record.save(s.folder)
}

// createIgnition leaves the user's config and manifests where they are, as the installer only sees copies.
func (s *installStart) createIgnition(ctx context.Context) error {
	if !s.needsIgnition {
		return nil
	}
	err := s.stage(StageIgnition, func() error {
		program, err := s.program()
		if err != nil {
			return err
		}
		work := s.folder.Path(journal.InstallerDir)
		if err := program.CreateIgnition(ctx, work, s.vm.Directory.ConfigText, s.manifests); err != nil {
			return fmt.Errorf("%w\nYour config and manifests are as they were. The installer's log is %s",
				err, filepath.Join(work, installer.LogFile))
		}
		aside := datedPath(s.Dir, "replaced", "")
		if moved, err := installer.SetAside(s.Dir, aside); err != nil {
			return err
		} else if len(moved) > 0 {
			s.Display.Say("The installer's earlier files are now in " + aside)
		}
		s.record.Ignition = &madeIgnition{Inputs: s.inputs, Bootstrap: installer.BootstrapSum(work)}
		if err := s.record.save(s.folder); err != nil {
			return err
		}
		return installer.Publish(work, s.Dir)
	})
	if err != nil {
		return err
	}
	agreedTo := s.vm.Directory.ConfigText
	if err := s.load(""); err != nil {
		return err
	}
	if !s.vm.Directory.ConfigText.Equal(agreedTo) {
		return badInput("%s has changed since the plan was made; run the command again", s.vm.Directory.ConfigPath)
	}
	return nil
}
