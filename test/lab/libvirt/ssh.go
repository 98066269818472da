package libvirt

import (
	"crypto/ed25519"
	"encoding/pem"

	"golang.org/x/crypto/ssh"
)

const sshAddress = "127.0.0.1:2222"

// SSHURI reaches libvirtd through OpenSSH. transport is ssh or libssh, and options begins with &.
func (h *Host) SSHURI(transport, options string) string {
	return "qemu+" + transport + "://root@" + sshAddress + "/system?keyfile=" + h.Path("/etc/user-key") + options
}

// KnownHosts is a file with the host's SSH key.
func (h *Host) KnownHosts() string { return h.Path("/etc/known_hosts") }

func (h *Host) configureSSH() {
	h.write("/etc/authorized_keys", h.newKey("/etc/user-key"))
	h.write("/etc/known_hosts", "[127.0.0.1]:2222 "+h.newKey("/etc/host-key"))
	h.write("/etc/sshd_config", "ListenAddress "+sshAddress+`
HostKey /etc/host-key
AuthorizedKeysFile /etc/authorized_keys
StrictModes no
UsePAM no
PasswordAuthentication no
`)
}

// newKey writes a private key, and returns the public one.
func (h *Host) newKey(onHost string) string {
	public, private, err := ed25519.GenerateKey(nil)
	h.must(err)
	block, err := ssh.MarshalPrivateKey(private, "")
	h.must(err)
	h.write(onHost, string(pem.EncodeToMemory(block)))
	key, err := ssh.NewPublicKey(public)
	h.must(err)
	return string(ssh.MarshalAuthorizedKey(key))
}
