package installconfig

import (
	"cmp"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	ignition "github.com/coreos/ignition/v2/config"
	ignitionerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_6_experimental/types"

	"github.com/metalstrap/metalstrap/internal/bootstrapign"
	"github.com/metalstrap/metalstrap/internal/certs"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/textfile"
	"github.com/metalstrap/metalstrap/internal/yamldoc"
)

// The causes of problems in master.ign, arbiter.ign and worker.ign.
const (
	// IgnitionInvalid is a file that CoreOS would refuse.
	IgnitionInvalid finding.Cause = "ignition-invalid"
	// IgnitionOfAnotherCluster is a file that leads a host to another cluster, or trusts another cluster's CA.
	IgnitionOfAnotherCluster finding.Cause = "ignition-of-another-cluster"
	// IgnitionOfAnotherRole is a file that asks the cluster for the config of another role.
	IgnitionOfAnotherRole finding.Cause = "ignition-of-another-role"
	// IgnitionWipesDisks is a file that erases a disk other than the one that the host is installed on.
	IgnitionWipesDisks finding.Cause = "ignition-wipes-disks"
)

const restore = "restore the file that openshift-install wrote"

// machineConfigPort is where the cluster serves each role's Ignition config, as /config/ROLE.
const machineConfigPort = "22623"

// onBootDisk matches the names that CoreOS gives to its own disk, and those of devices that the same file makes.
var onBootDisk = regexp.MustCompile(`^/dev/(disk/by-id/(coreos-boot-disk|dm-name-|md-name-)|` +
	`disk/by-(part)?label/|mapper/|md/)`)

// Ignition reads and checks master.ign, arbiter.ign or worker.ign. Its errors never quote the file.
func (d *Directory) Ignition(role host.Role) (secret.String, error) {
	file := filepath.Join(d.Path, string(role)+".ign")
	text, _, err := readIgnition(file)
	if errors.Is(err, fs.ErrNotExist) {
		return secret.String{}, fmt.Errorf("%s does not exist; run: openshift-install create ignition-configs --dir %s",
			file, d.Path)
	} else if err != nil {
		return secret.String{}, fmt.Errorf("%s %w", file, err)
	}
	return secret.New(string(text)), nil
}

// checkIgnitionFiles checks the files that the hosts need. One that isn't there yet is no problem.
func (d *Directory) checkIgnitionFiles() Problems {
	var problems Problems
	for _, role := range []host.Role{host.Master, host.Arbiter, host.Worker} {
		at := inFile(string(role) + ".ign")
		hosts := slices.DeleteFunc(slices.Clone(d.Config.Hosts), func(h host.Host) bool {
			return !h.Install || h.Role != role
		})
		if len(hosts) == 0 || d.existing(at.Path) == "" {
			continue
		}
		_, config, err := readIgnition(filepath.Join(d.Path, at.Path))
		if err != nil {
			problems = append(problems, problemAt(at, Error, IgnitionInvalid, "%v", err)...)
			continue
		}
		problems = slices.Concat(problems, d.checkPointers(at, config.Ignition, role), checkWipes(at, config.Storage, hosts))
	}
	return problems
}

func readIgnition(file string) (text []byte, config types.Config, err error) {
	if text, err = textfile.Read(file, maxBytes); err != nil {
		return nil, config, fmt.Errorf("can't be read: %w", err)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		return nil, config, fmt.Errorf("is not JSON at byte %d; %s", syntax.Offset, restore)
	}
	config, report, err := ignition.Parse(text)
	if errors.Is(err, ignitionerrors.ErrUnknownVersion) || errors.Is(err, ignitionerrors.ErrInvalidVersion) {
		return nil, config, fmt.Errorf("has no ignition.version that CoreOS reads, 3.0.0 or later; %s", restore)
	} else if err != nil {
		var places []string
		for _, entry := range report.Entries {
			if entry.Kind.IsFatal() && entry.Context.Len() > 0 {
				places = append(places, " at "+entry.Context.String())
			}
		}
		return nil, config, fmt.Errorf("is not valid Ignition%s; %s", strings.Join(places, " and"), restore)
	}
	var paths []string
	for _, file := range config.Storage.Files {
		paths = append(paths, path.Clean(file.Path))
	}
	for _, link := range config.Storage.Links {
		paths = append(paths, path.Clean(link.Path))
	}
	if slices.Contains(paths, "/etc/hostname") {
		return nil, config, errors.New("defines /etc/hostname, which the agent adds for each host, " +
			"so no host would boot; remove that entry")
	}
	return text, config, nil
}

// checkPointers looks at where the file sends a host for the rest of its config. It can't follow a pointer to a
// site's own server.
func (d *Directory) checkPointers(at field, config types.Ignition, role host.Role) Problems {
	var problems Problems
	for _, pointer := range append(slices.Clone(config.Config.Merge), config.Config.Replace) {
		target, err := url.Parse(*cmp.Or(pointer.Source, new("")))
		if err != nil || target.Port() != machineConfigPort {
			continue
		}
		if !d.mayBeThisCluster(target.Hostname()) {
			problems = append(problems, problemAt(at, Error, IgnitionOfAnotherCluster, "points to the cluster at %s, "+
				"which is neither an API VIP nor the API's name in the config; use the files that were made from this "+
				"config", target.Hostname())...)
		} else if !d.bootstrap.isTrustedBy(config.Security.TLS.CertificateAuthorities) {
			problems = append(problems, problemAt(at, Error, IgnitionOfAnotherCluster, "doesn't trust the CA in "+
				"bootstrap.ign, so the two come from different runs of openshift-install; use the files of one run")...)
		}
		if pool := path.Base(target.Path); !servesRole(pool, role) {
			problems = append(problems, problemAt(at, Error, IgnitionOfAnotherRole, "asks for the config of the pool "+
				"%.64q, so the hosts would not become %ss; %s", pool, role, restore)...)
		}
	}
	return problems
}

// servesRole lets a worker be in a pool of the site's own.
func servesRole(pool string, role host.Role) bool {
	return pool == string(role) || role == host.Worker && pool != string(host.Master) && pool != string(host.Arbiter)
}

// mayBeThisCluster is true of a name that isn't a cluster's API, since that may be an alias of this one.
func (d *Directory) mayBeThisCluster(server string) bool {
	c := d.Config
	if ip, isIP := yamldoc.ParseIP(server); isIP {
		return len(c.APIVIPs) == 0 || slices.Contains(c.APIVIPs, ip) || ip == c.Bootstrap.StaticIP
	}
	label, domain, _ := strings.Cut(strings.ToLower(strings.TrimSuffix(server, ".")), ".")
	return label != "api" && label != "api-int" || domain == c.ClusterName+"."+c.BaseDomain
}

// isTrustedBy is false only if both sides are known, and have no certificate in common.
func (s summary) isTrustedBy(bundles []types.Resource) bool {
	for _, bundle := range bundles {
		text, err := bootstrapign.Decode(*cmp.Or(bundle.Source, new("")), *cmp.Or(bundle.Compression, new("")))
		isOurs := func(c *x509.Certificate) bool { return slices.Contains(s.Certificates, fingerprint(c)) }
		if err != nil || slices.ContainsFunc(certs.Parse(string(text)), isOurs) {
			return true
		}
	}
	return len(s.Certificates) == 0 || len(bundles) == 0
}

// checkWipes only warns, since a disk for /var is often made this way.
func checkWipes(at field, storage types.Storage, hosts []host.Host) Problems {
	devices := slices.DeleteFunc(erasedDevices(storage), func(device string) bool {
		isElsewhere := func(h host.Host) bool { return h.DiskHints().DeviceName != device }
		return onBootDisk.MatchString(device) || !slices.ContainsFunc(hosts, isElsewhere)
	})
	if len(devices) == 0 {
		return nil
	}
	slices.Sort(devices)
	return problemAt(at, Warning, IgnitionWipesDisks, "erases %q on every %s at its first boot, besides the disk that "+
		"metalstrap installs on; check that this is meant on each of them", slices.Compact(devices), hosts[0].Role)
}

func erasedDevices(storage types.Storage) []string {
	var devices []string
	for _, disk := range storage.Disks {
		erases := func(p types.Partition) bool { return util.IsTrue(p.WipePartitionEntry) }
		if util.IsTrue(disk.WipeTable) || slices.ContainsFunc(disk.Partitions, erases) {
			devices = append(devices, disk.Device)
		}
	}
	for _, filesystem := range storage.Filesystems {
		if util.IsTrue(filesystem.WipeFilesystem) {
			devices = append(devices, filesystem.Device)
		}
	}
	for _, volume := range storage.Luks {
		if util.IsTrue(volume.WipeVolume) && volume.Device != nil {
			devices = append(devices, *volume.Device)
		}
	}
	for _, array := range storage.Raid {
		for _, member := range array.Devices {
			devices = append(devices, string(member))
		}
	}
	return devices
}
