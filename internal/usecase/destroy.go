package usecase

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/bootstrapvm"
	"github.com/metalstrap/metalstrap/internal/dhcp"
	"github.com/metalstrap/metalstrap/internal/handoff"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/installer"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/journal"
)

const (
	// setAsideState is where a dated folder has the content of the install directory's own state folder.
	setAsideState = "state"
	// discardTimeout is how long a site's Ironic may be down, or busy with one of our nodes.
	discardTimeout = 5 * time.Minute
)

// DestroyOptions is a request to undo an install, so that the directory can be installed again.
type DestroyOptions struct {
	Dir, ConfigPath string
	// StateDir is serve's flag of that name. The folders that the install directory knows of are looked at anyway.
	StateDir string
	// SiteIronic is the running Ironic that the install used, if any.
	SiteIronic *ironic.Endpoint
	// Confirm shows the plan, and fails unless the user agrees to it.
	Confirm func(DestroyReport) error
	Say     func(string)
}

// ClusterState says whether the kubeconfig's cluster answers.
type ClusterState string

// The states of a cluster.
const (
	// ClusterIsRunning means that it answers, and has some of the listed hosts.
	ClusterIsRunning ClusterState = "running"
	// ClusterIsUnknown means that something answers at its address, and doesn't say which hosts it has.
	ClusterIsUnknown ClusterState = "unknown"
	// ClusterIsDown means that it doesn't answer, or has none of the hosts, or that there is no kubeconfig.
	ClusterIsDown ClusterState = "down"
)

// DestroyReport is what Destroy will do, and then what it has done.
type DestroyReport struct {
	Cluster      string       `json:"cluster"`
	ClusterState ClusterState `json:"clusterState"`
	// VM is the name of the bootstrap VM, if there is one.
	VM string `json:"vm,omitempty"`
	// Servers is empty if there is nothing to destroy.
	Servers []DestroyedServer `json:"servers"`
	// MovedTo is the dated folder, unless an earlier run has moved the files.
	MovedTo string `json:"movedTo,omitempty"`
}

// destroyProgress lets a destroy be finished when the journal has been moved.
type destroyProgress struct {
	Servers []ownedServer    `json:"servers"`
	Folders []journal.Folder `json:"folders,omitempty"`
	MovedTo string           `json:"movedTo,omitempty"`
	// SetAside means that the directory is ready for a new install, and only Servers are left.
	SetAside bool `json:"setAside,omitempty"`
}

// destruction is one run of Destroy.
type destruction struct {
	DestroyOptions
	local    journal.Folder
	config   *installconfig.Config
	record   installRecord
	progress destroyProgress
	owners   ownership
	bmcs     bmc.Client
	report   DestroyReport
}

// Destroy removes the VM, stops the install's servers, and moves the journal and the installer's files into a dated
// folder. It goes on past a server that it can't stop, and names it in its error; the next run tries that one again.
func Destroy(ctx context.Context, o DestroyOptions) (DestroyReport, error) {
	d := &destruction{DestroyOptions: o, local: journal.Local(o.Dir), report: DestroyReport{Servers: []DestroyedServer{}}}
	options := []installconfig.Option{installconfig.IgnoreGenerated()}
	if record, err := readInstallRecord(d.local); err == nil && record.Flags["workers"] == fingerprint("true") {
		// Should the VM's journal be lost, these workers are the install's too.
		options = append(options, installconfig.InstallWorkers())
	}
	directory, err := Load(o.Dir, o.ConfigPath, func(string) {}, options...)
	if err != nil {
		return d.report, err
	}
	d.config, d.report.Cluster = directory.Config, directory.Config.ClusterName+"."+directory.Config.BaseDomain
	d.bmcs = bmc.Client{Roots: bmc.Roots(d.config.BMCVerifyCA), Logins: &bmc.Logins{}, Since: time.Now()}
	lock, err := d.local.LockInstall()
	if err != nil {
		return d.report, err
	}
	defer lock.Close()
	if err := d.findWork(); err != nil {
		return d.report, err
	}
	for _, folder := range d.progress.Folders {
		held, err := folder.Lock()
		if err != nil {
			return d.report, fmt.Errorf("%w. A daemon would power the hosts on again: stop 'metalstrap serve', "+
				"or the service, first", err)
		}
		defer held.Close()
	}
	err = d.run(ctx)
	if ctx.Err() != nil {
		err = errors.New("interrupted; the same command finishes the destroy")
	}
	return d.report, err
}

// findWork decides which state folders go, and whether anything is to be moved at all.
func (d *destruction) findWork() (err error) {
	if d.record, err = readInstallRecord(d.local); err != nil {
		d.Say("warning: destroy does without this: " + err.Error())
		d.record = installRecord{}
	}
	if d.record.Destroy != nil {
		d.progress, d.owners.unfinished = *d.record.Destroy, d.record.Destroy.Servers
	}
	given, err := StateFolder(d.StateDir, d.Dir)
	if err != nil {
		return err
	}
	if d.StateDir != "" && !exists(string(given)) {
		return badInput("--state-dir: %s does not exist", given)
	}
	for _, folder := range journal.Known(given, d.Dir) {
		isOurs, err := d.isOurs(folder, folder == given)
		if err != nil {
			return err
		}
		if isOurs && !slices.Contains(d.progress.Folders, folder) {
			d.progress.Folders = append(d.progress.Folders, folder)
		}
	}
	if vm, err := bootstrapvm.Open(d.local); err == nil {
		d.report.VM = vm.Machine.Name
	} else if !errors.Is(err, bootstrapvm.ErrNoVM) {
		return BadInputUnlessMachine(err)
	}
	hasJournal := func(folder journal.Folder) bool { return folder.Has(journal.FileName) }
	d.progress.SetAside = (d.record.Destroy == nil || d.progress.SetAside) && d.report.VM == "" &&
		!slices.ContainsFunc(d.progress.Folders, hasJournal) && len(installer.Present(d.Dir)) == 0 &&
		!exists(filepath.Join(d.Dir, journal.PointerFile))
	return nil
}

// isOurs reports whether a state folder is this install directory's. Another cluster's is never touched.
func (d *destruction) isOurs(folder journal.Folder, isGiven bool) (bool, error) {
	state, err := folder.Read()
	isNamed := isGiven || folder.WasLastUsedWith(d.Dir)
	cluster := journal.Cluster{
		Name: d.config.ClusterName, BaseDomain: d.config.BaseDomain,
		InfraID: identify(Target{Dir: d.Dir, ConfigPath: d.ConfigPath}).InfraID,
	}
	switch {
	case folder.IsLocalTo(d.Dir), err == nil && state.Cluster == cluster:
		return true, nil
	case errors.Is(err, fs.ErrPermission) && isNamed:
		return false, badInput("%w; run destroy as a user who may change that state folder", err)
	case err != nil:
		return isNamed && !errors.Is(err, fs.ErrNotExist), nil
	case isGiven:
		return false, badInput("the journal in %s is that of another cluster, %s, and this is %s",
			folder, state.Cluster, cluster)
	default:
		return false, nil
	}
}

func (d *destruction) run(ctx context.Context) error {
	if d.progress.SetAside && len(d.progress.Servers) == 0 {
		return nil
	}
	d.readJournals(ctx)
	if err := d.checkSiteIronic(); err != nil {
		return err
	}
	d.askCluster(ctx)
	d.surveyServers(ctx)
	if !d.progress.SetAside && d.progress.MovedTo == "" {
		d.progress.MovedTo = datedPath(d.Dir, "destroyed", "")
	}
	d.report.MovedTo = d.progress.MovedTo
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err := d.Confirm(d.report); err != nil {
		return err
	}
	if err := d.saveProgress(); err != nil {
		return err
	}
	// Whatever manages the servers goes first, or it would power them on again.
	if err := d.removeManagers(ctx); err != nil {
		return fmt.Errorf("%w\nNo server was powered off. The same command tries again", err)
	}
	// The question may have waited for hours, and a VM's last journal may know of more servers.
	d.surveyServers(ctx)
	d.forEachServer(func(server *DestroyedServer) { server.stop(ctx, d.bmcs) })
	failure := d.keepUnfinished()
	if err := errors.Join(ctx.Err(), d.saveProgress()); err != nil {
		return err
	}
	return errors.Join(d.setAside(), failure)
}

// readJournals takes the VM's journal for that of the state folder, while the VM has it.
func (d *destruction) readJournals(ctx context.Context) {
	d.owners.states, d.owners.journalLost = nil, false
	for _, folder := range d.progress.Folders {
		state, err := folder.Read()
		if errors.Is(err, fs.ErrNotExist) {
			d.owners.journalLost = d.owners.journalLost || d.record.Destroy == nil && folder.WasLastUsedWith(d.Dir)
			continue
		}
		if ofVM, err := readVMJournal(ctx, folder); err == nil && state.HeldBy != "" {
			state = ofVM
		}
		d.owners.states = append(d.owners.states, state)
		d.owners.journalLost = d.owners.journalLost || err != nil || state.HeldBy != ""
	}
}

func readVMJournal(ctx context.Context, folder journal.Folder) (journal.State, error) {
	vm, err := bootstrapvm.Open(folder)
	if err != nil {
		return journal.State{}, err
	}
	endpoint, err := vm.Endpoint(ctx)
	if err != nil {
		return journal.State{}, err
	}
	text, err := endpoint.Journal(ctx)
	if err != nil {
		return journal.State{}, err
	}
	return journal.Decode(text)
}

func (d *destruction) checkSiteIronic() error {
	for _, state := range d.owners.states {
		if state.SiteIronic != "" && !state.IronicStopped && !d.usesIronicAt(state.SiteIronic) {
			return badInput("this install's nodes are in the Ironic at %s, which would power the hosts on again: "+
				"pass --ironic-url %[1]s, with its --ironic-credentials and --ironic-ca", state.SiteIronic)
		}
	}
	return nil
}

func (d *destruction) usesIronicAt(address string) bool {
	return d.SiteIronic != nil && d.SiteIronic.URL.String() == address
}

func (d *destruction) askCluster(ctx context.Context) {
	d.report.ClusterState = ClusterIsDown
	kubeconfig := filepath.Join(d.Dir, installer.KubeconfigFile)
	if !exists(kubeconfig) {
		return
	}
	var err error
	if d.owners.running, err = handoff.FindRunning(ctx, kubeconfig, d.config.Hosts); err != nil {
		d.report.ClusterState = ClusterIsUnknown
		d.Say("warning: " + err.Error())
	} else if len(d.owners.running) > 0 {
		d.report.ClusterState = ClusterIsRunning
	}
}

// surveyServers lists the config's hosts, and asks the BMCs of those that are the install's.
func (d *destruction) surveyServers(ctx context.Context) {
	d.progress.Servers = d.owners.servers(d.config.Hosts)
	hosts, servers := map[string]host.Host{}, []DestroyedServer{}
	for _, h := range d.config.Hosts {
		hosts[h.Name] = h
		server := DestroyedServer{Name: h.Name, BMCAddress: h.BMC.Address.Text, Action: LeaveAlone, access: h.BMC}
		if i := slices.IndexFunc(d.progress.Servers, func(s ownedServer) bool { return s.Name == h.Name }); i >= 0 {
			server.owned, server.Action = d.progress.Servers[i], d.progress.Servers[i].action()
		}
		servers = append(servers, server)
	}
	for _, owned := range d.progress.Servers {
		if _, listed := hosts[owned.Name]; !listed {
			servers = append(servers, DestroyedServer{
				Name: owned.Name, Action: owned.action(), Cause: ServerUnlisted,
				Error: "it is no longer in the config, which has the BMCs' logins: power it off yourself",
			})
		}
	}
	d.report.Servers = servers
	d.forEachServer(func(server *DestroyedServer) {
		if server.Action != LeaveAlone && server.Error == "" {
			server.survey(ctx, d.bmcs, hosts[server.Name])
		}
	})
}

// forEachServer works on all at once, so that a dead BMC delays no other.
func (d *destruction) forEachServer(work func(*DestroyedServer)) {
	var all sync.WaitGroup
	for i := range d.report.Servers {
		all.Go(func() { work(&d.report.Servers[i]) })
	}
	all.Wait()
}

// removeManagers removes the VM, what a killed daemon left running here, and our nodes in a site's Ironic.
func (d *destruction) removeManagers(ctx context.Context) error {
	if d.report.VM != "" {
		removal := bootstrapvm.Destruction{Folder: d.local, Force: true, EndsInstall: true, Say: d.Say}
		if _, err := removal.Run(ctx); err != nil {
			return err
		}
		// If the VM didn't answer this time, what it said before is better than nothing.
		if !d.local.HeldByVM() {
			d.readJournals(ctx)
		}
	}
	for _, folder := range d.progress.Folders {
		err := errors.Join(ironic.Discard(folder.Path(journal.IronicDir)), dhcp.EndLeftover(folder.Path(journal.DHCPDir)))
		if err != nil {
			return err
		}
	}
	for _, state := range d.owners.states {
		if err := d.removeNodes(ctx, state); err != nil {
			return err
		}
	}
	return nil
}

// removeNodes goes by the install IDs, which mark our nodes and no others.
func (d *destruction) removeNodes(ctx context.Context, state journal.State) error {
	for _, install := range append(slices.Clone(state.Replaced.Installs), journal.Install{InstallID: state.InstallID}) {
		if install.SiteIronic != "" && !d.usesIronicAt(install.SiteIronic) {
			d.Say(fmt.Sprintf("warning: the Ironic at %s may still have nodes of an earlier install, with the resource "+
				"class %s: delete them there", install.SiteIronic, ironic.ResourceClass(install.InstallID)))
		} else if d.SiteIronic != nil && install.InstallID != "" {
			if err := ironic.NewClient(*d.SiteIronic, install.InstallID).DiscardAll(ctx, discardTimeout); err != nil {
				return fmt.Errorf("remove our nodes from the Ironic at %s: %w", d.SiteIronic.URL, err)
			}
		}
	}
	return nil
}

// keepUnfinished leaves in the progress the servers that another run can stop, and names all that were not stopped.
func (d *destruction) keepUnfinished() error {
	var failures []string
	d.progress.Servers = nil
	for _, server := range d.report.Servers {
		if server.Error == "" {
			continue
		}
		failures = append(failures, server.Name+": "+server.Error)
		if server.Cause != ServerUnlisted {
			d.progress.Servers = append(d.progress.Servers, server.owned)
		}
	}
	if len(failures) == 0 {
		return nil
	}
	return fmt.Errorf("not every server was stopped:\n%s\nAll else is done, and the same command tries only these again",
		strings.Join(failures, "\n"))
}

func (d *destruction) saveProgress() error {
	return installRecord{Destroy: &d.progress}.save(d.local)
}

// setAside leaves only the config, the user's manifests and, while a server is left, the record of that.
func (d *destruction) setAside() error {
	if !d.progress.SetAside {
		if _, err := installer.SetAside(d.Dir, d.progress.MovedTo); err != nil {
			return err
		}
		for _, folder := range d.progress.Folders {
			to := filepath.Join(d.progress.MovedTo, setAsideState)
			if !folder.IsLocalTo(d.Dir) {
				// It may be on another file system, and another user's.
				to = folder.Path(filepath.Base(d.progress.MovedTo))
				d.Say("The journal of " + string(folder) + " goes to " + to)
			}
			if err := folder.SetAside(to); err != nil {
				return err
			}
		}
		if err := errors.Join(os.RemoveAll(d.local.Path(journal.InstallerDir)), journal.RemovePointer(d.Dir)); err != nil {
			return err
		}
	}
	d.progress = destroyProgress{Servers: d.progress.Servers, SetAside: true}
	if len(d.progress.Servers) > 0 {
		return d.saveProgress()
	}
	return os.Remove(d.local.Path(journal.InstallRecordFile))
}
