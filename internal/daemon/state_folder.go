package daemon

// Names in the state folder, beside the journal and the status credentials.
const (
	HandoffDir    = "handoff"
	IronicLog     = "ironic.log"
	AgentLogsDir  = "agent-logs"
	ironicDir     = "ironic"
	keyFile       = "url-key"
	authorityFile = "authority.pem"
	// authorityCertificate is the authority without its key, for BMCs that verify the image server.
	authorityCertificate = "ca.crt"
	registryAuthFile     = "registry-auth.json"
	correctionFile       = "corrected-config.json"
)
