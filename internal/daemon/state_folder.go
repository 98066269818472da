package daemon

// Names in the state folder, beside the journal and the status credentials.
const (
	HandoffDir    = "handoff"
	IronicLog     = "ironic.log"
	DnsmasqLog    = "dnsmasq.log"
	AgentLogsDir  = "agent-logs"
	ironicDir     = "ironic"
	dhcpDir       = "dhcp"
	keyFile       = "url-key"
	authorityFile = "authority.pem"
	// authorityCertificate is the authority without its key, for BMCs that verify the image server.
	authorityCertificate = "ca.crt"
	ironicImageDir       = "ironic-image"
	registryAuthFile     = "registry-auth.json"
	correctionFile       = "corrected-config.json"
)
