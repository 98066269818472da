package discover

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

const (
	// RowSkipped means that a row of the list has text, but no BMC address.
	RowSkipped finding.Cause = "row-skipped"
	// CertificateNotVerified means that Ironic can't verify a BMC's certificate, so verification is off for that host.
	CertificateNotVerified finding.Cause = "certificate-not-verified"
	// CANeedsRelease means that certificates go into bmcVerifyCA, which clusters before OpenShift 4.21 ignore.
	CANeedsRelease finding.Cause = "ca-needs-4-21"
)

// Facts are all that Decide goes by.
type Facts struct {
	Readings []Reading
	// SkippedLines are the rows of the list that have no address.
	SkippedLines []int
	// Config is the one that exists, with or without mistakes. It is nil if there is none.
	Config *installconfig.Config
	Disk   DiskRule
	Now    time.Time
}

// server is a Host while it is being decided.
type server struct {
	Host
	reading Reading
	// survey is empty if the BMC could not be read.
	survey                bmc.Survey
	listedName, listedMAC string
	isDuplicate           bool
	// existing is the config's entry, and empty unless InConfig.
	existing host.Host
	address  bmc.Address
}

func (s *server) note(findings ...finding.Finding) { s.Findings = append(s.Findings, findings...) }

// Decide makes a host of each server. What the config says of one stays, and only its gaps are decided.
func Decide(facts Facts) Result {
	var config installconfig.Config
	if facts.Config != nil {
		config = *facts.Config
	}
	var servers []*server
	for _, r := range facts.Readings {
		servers = append(servers, serversOf(r)...)
	}
	markDuplicates(servers)
	unread := matchConfig(servers, config.Hosts)
	owners := macOwners(servers)
	for _, s := range servers {
		if s.InConfig {
			s.keepConfig()
		}
		if !s.Failed() {
			s.decide(facts.Disk, owners)
			s.checkMACIsFree(config.Hosts)
		}
	}
	wanted := replicasFor(facts.Config, servers)
	assignRoles(servers, config.Hosts, wanted)
	assignNames(servers, config.Hosts)

	for _, s := range servers {
		if s.InConfig && !s.knowsCertificate() {
			unread = append(unread, s.existing)
		}
	}
	cas := newBundle(config.BMCVerifyCA, unread)
	result := Result{Hosts: []Host{}, Findings: []finding.Finding{}}
	for _, s := range servers {
		if s.knowsCertificate() {
			s.decideTrust(cas, facts.Now)
		}
		for i := range s.Findings {
			s.Findings[i].Host = s.Name
		}
		result.Hosts = append(result.Hosts, s.Host)
	}
	result.Edit = editFor(servers, config, wanted)
	result.Edit.BMCCertificates = string(cas.added)
	for _, line := range facts.SkippedLines {
		result.Findings = append(result.Findings, warning(checkList, RowSkipped,
			"line %d of the list has no BMC address, and was skipped", line))
	}
	if config.BMCVerifyCA == "" && len(cas.added) > 0 {
		result.Findings = append(result.Findings, warning(checkCertificate, CANeedsRelease,
			"metalstrap uses bmcVerifyCA with any release, but the cluster only from OpenShift 4.21; "+
				"with an older one, set disableCertificateVerification on these hosts, or it can't reach their BMCs"))
	}
	return result
}

// serversOf returns a server for each system of a BMC, or one with an error.
func serversOf(r Reading) []*server {
	surveys := r.Surveys
	if r.Failure != nil {
		surveys = []bmc.Survey{{PowerUnknown: true}}
	}
	var servers []*server
	for i, survey := range surveys {
		s := &server{reading: r, survey: survey, listedName: r.Row.Name, listedMAC: r.Row.MAC, Host: describe(r, survey)}
		if len(surveys) > 1 {
			s.shareRow(i)
		}
		if r.Failure != nil {
			s.note(unreadFinding(r))
		}
		servers = append(servers, s)
	}
	return servers
}

func describe(r Reading, s bmc.Survey) Host {
	h := Host{
		Line:       r.Row.Line,
		BMCAddress: r.Row.Address.Shown(),
		System: System{
			System: s.System, PoweredOn: s.PoweredOn, PowerUnknown: s.PowerUnknown, Health: s.Health,
			CPUs: s.CPUs, CPUModel: s.CPUModel, Architecture: s.Architecture, MemoryBytes: s.MemoryBytes,
		},
		NICs:     nicsOf(s),
		Disks:    disksOf(s),
		Findings: []finding.Finding{},
	}
	if r.Certificate != nil {
		h.CertificateSHA256 = Fingerprint(r.Certificate)
	}
	return h
}

// shareRow makes the name and the MAC of a chassis's row fit one of its servers.
func (s *server) shareRow(index int) {
	if s.listedName != "" {
		label, _, _ := strings.Cut(s.listedName, ".")
		s.listedName = fmt.Sprintf("%s-%d%s", label, index, s.listedName[len(label):])
	}
	if _, found := s.survey.NIC(s.listedMAC); !found {
		s.listedMAC = ""
	}
}

// unreadFinding says why a BMC could not be read, in terms of the list where the survey speaks of the config.
func unreadFinding(r Reading) finding.Finding {
	cause, message := r.Failure, r.Failure.Message
	switch password := r.Row.Password.Reveal(); {
	case cause.Cause == bmc.Credentials:
		message = "the BMC refused the user name or password, which was tried once; " +
			"correct it, and see that the account is enabled and not locked"
		if password != strings.TrimSpace(password) {
			message += ". The password begins or ends with a space, which was sent as part of it"
		}
	case r.NoRedfish != nil && !cause.Permanent:
		cause, message = r.NoRedfish, r.NoRedfish.Message+". IPMI doesn't answer there either"
	}
	f := failure(checkBMC, cause.Cause, "%s", message)
	f.Permanent = cause.Permanent
	return f
}

// macOwners returns the servers that show each MAC.
func macOwners(servers []*server) map[string][]*server {
	owners := map[string][]*server{}
	for _, s := range servers {
		for _, nic := range s.NICs {
			if !s.isDuplicate {
				owners[nic.MAC] = append(owners[nic.MAC], s)
			}
		}
	}
	return owners
}

// decide chooses each value that the config doesn't give.
func (s *server) decide(rule DiskRule, owners map[string][]*server) {
	if s.address.Family == "" {
		c := chooseAddress(s.reading, s.survey)
		s.note(c.findings...)
		if s.Failed() {
			return
		}
		s.address, s.BMCAddress, s.Reasons.BMCAddress = c.value, c.value.Text, c.reason
	}
	if s.BootMAC == "" {
		c := chooseMAC(s.survey, s.listedMAC, func(mac string) int {
			if i := slices.IndexFunc(owners[mac], func(other *server) bool { return other != s }); i >= 0 {
				return owners[mac][i].Line
			}
			return 0
		})
		s.BootMAC, s.Reasons.BootMAC = c.value, c.reason
		s.note(c.findings...)
	}
	if s.RootDeviceHints.IsEmpty() {
		c := chooseDisk(s.survey, rule)
		s.RootDeviceHints, s.Reasons.RootDeviceHints = c.value, c.reason
		s.note(c.findings...)
	}
}

// knowsCertificate reports whether we have seen the certificate that Ironic will meet at the host's address.
func (s *server) knowsCertificate() bool {
	return !s.Failed() && s.reading.Certificate != nil && usesHTTPS(s.address) &&
		s.address.Controller() == s.reading.Address.Controller()
}

// decideTrust sees to it that Ironic will accept the certificate that we did.
func (s *server) decideTrust(cas *bundle, now time.Time) {
	r := s.reading
	switch r.Trust {
	case TrustedByConfig:
		s.Reasons.Certificate = "bmcVerifyCA vouches for it"
	case NotVerified:
		s.DisableCertificateVerification, s.Reasons.Certificate = true, "the config turns verification off for this BMC"
	case TrustedByMachine:
		// Ironic runs on another machine, which may not have this one's CAs.
		s.Reasons.Certificate = "a CA of this machine vouches for it"
		if cas.add(r.MachineCA) == "" {
			s.Reasons.Certificate += ", and goes into bmcVerifyCA"
		}
	case TrustedByUser:
		obstacle := whyIronicRefuses(r.Certificate, s.address.Host, now)
		if obstacle == "" {
			obstacle = cas.add(r.Certificate)
		}
		if obstacle == "" {
			s.Reasons.Certificate = "you trusted it, and it goes into bmcVerifyCA"
			return
		}
		s.DisableCertificateVerification, s.Reasons.Certificate = true, "you trusted it, but Ironic can't verify it"
		gets := "gets disableCertificateVerification"
		if s.InConfig {
			gets += " (unless the config sets it to false)"
		}
		s.note(warning(checkCertificate, CertificateNotVerified, "this host %s, since Ironic can't verify its "+
			"certificate: %s. To have it verified, give the BMC one from a CA in bmcVerifyCA", gets, obstacle))
	}
}
