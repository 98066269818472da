package installconfig

import (
	"fmt"
	"slices"
	"time"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/netconfig"
)

// The causes of the install directory's problems that have no file of their own in this package.
const (
	// BootstrapIgnitionUnreadable is a bootstrap.ign that is damaged, or is not Ignition.
	BootstrapIgnitionUnreadable finding.Cause = "bootstrap-ignition-unreadable"
	// CertificatesExpired is a bootstrap.ign with a certificate that is past its end, so its cluster can't form.
	CertificatesExpired finding.Cause = "certificates-expired"
	// CertificatesExpiring is a bootstrap.ign with a certificate that has less than four hours left.
	CertificatesExpiring finding.Cause = "certificates-expiring"
	// NoMachineAPI is a config whose capabilities leave out MachineAPI, without which the hosts can't be handed off.
	NoMachineAPI finding.Cause = "no-machine-api"
	// NmstatectlMissing is a networkConfig that needs nmstatectl, on a machine that is to serve and lacks it.
	NmstatectlMissing finding.Cause = "nmstatectl-missing"
	// ClusterLacksBMCCA is a bmcVerifyCA that bootstrap.ign doesn't pass on to the cluster.
	ClusterLacksBMCCA finding.Cause = "cluster-lacks-bmc-ca"
)

// certificateMargin is ample for installing the hosts and forming the cluster, with one thing going wrong.
const certificateMargin = 4 * time.Hour

// CheckOptions are the facts from outside the install directory that its checks depend on.
type CheckOptions struct {
	Now time.Time
	// Begun means that a disk has been written for this cluster, and that the install is to resume.
	// What could only be mended by starting over, such as an expired certificate, is then a warning.
	Begun bool
	// ServesHere means that the boot images will be made on this machine, and not in the bootstrap VM.
	ServesHere bool
	// ReleaseImage is the release that a flag names. It counts where bootstrap.ign names none.
	ReleaseImage string
}

// Check looks for reasons why the cluster that this directory describes can't form. Every command that leads to a
// disk being written calls it. The config's own mistakes are in d.Problems, and are not repeated.
func (d *Directory) Check(o CheckOptions) Problems {
	needNewFiles := slices.Concat(
		d.checkCapabilities(),
		d.checkBootstrapNetwork(o.ReleaseImage),
		d.bootstrap.checkCertificates(o.Now),
		d.checkOSStream(),
		d.checkManifests(),
		d.checkBMCCA(),
	)
	for i := range needNewFiles {
		if problem := &needNewFiles[i]; o.Begun && problem.Severity == Error {
			problem.Severity = Warning
			problem.Message += ". The install has begun, so it resumes all the same"
		}
	}
	return slices.Concat(d.bootstrap.problems, needNewFiles, d.checkIgnitionFiles(), d.checkNmstatectl(o))
}

// regenerate is the fix for what is wrong inside bootstrap.ign. In the same directory, the installer would reuse
// the certificates in its state file.
const regenerate = "copy install-config.yaml into a new, empty directory, and run " +
	"`openshift-install create ignition-configs` there"

func problemAt(f field, severity Severity, cause finding.Cause, format string, args ...any) Problems {
	return Problems{{Severity: severity, Cause: cause, Path: f.Path, Line: f.Line, Message: fmt.Sprintf(format, args...)}}
}

// inFile is the place of a problem that is outside the config.
func inFile(name string) field { return field{Path: name} }

func (d *Directory) checkCapabilities() Problems {
	if !d.places.withoutMachineAPI.IsSet() {
		return nil
	}
	return problemAt(d.places.withoutMachineAPI, Error, NoMachineAPI, "leaves out MachineAPI, so the cluster would "+
		"have no Machines or BareMetalHosts to hand the hosts to; add MachineAPI to additionalEnabledCapabilities, "+
		"and create the Ignition configs again")
}

func (s summary) checkCertificates(now time.Time) Problems {
	first := s.FirstToExpire
	if first.File == "" {
		return nil
	}
	end := first.NotAfter.UTC().Format(time.RFC3339)
	switch left := first.NotAfter.Sub(now); {
	case left <= 0:
		return problemAt(inFile(bootstrapFile), Error, CertificatesExpired, "its certificate %s expired at %s, so the "+
			"cluster can't form. The installer's certificates last a day; for new ones, %s", first.File, end, regenerate)
	case left < certificateMargin:
		return problemAt(inFile(bootstrapFile), Warning, CertificatesExpiring, "its certificate %s expires at %s, in "+
			"%d minutes, and the cluster must have formed by then; for new ones, %s",
			first.File, end, left/time.Minute, regenerate)
	}
	return nil
}

func (d *Directory) checkBMCCA() Problems {
	if d.Config.BMCVerifyCA == "" || d.bootstrap.original == nil || d.bootstrap.passesOnBMCCA {
		return nil
	}
	return problemAt(d.places.bmcVerifyCA, Warning, ClusterLacksBMCCA, "bootstrap.ign doesn't pass it on, so the "+
		"cluster will refuse these BMCs' certificates after the hand-off; from 4.21, create the Ignition configs "+
		"again, and for an older release set disableCertificateVerification on the hosts")
}

func (d *Directory) checkNmstatectl(o CheckOptions) Problems {
	if !o.ServesHere || len(d.places.untranslated) == 0 {
		return nil
	}
	if err := netconfig.FindNmstatectl(); err != nil {
		return problemAt(d.places.untranslated[0], Error, NmstatectlMissing, "%v", err)
	}
	return nil
}
