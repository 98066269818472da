// Package siteironic runs a real Ironic that the daemon did not start, as a site's own service is.
package siteironic

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/component"
)

// The login that the service takes.
const (
	Username = "site"
	Password = "site-canary-2b71"
)

const configFile = "site.conf"

// Cleaning is left on and fast track off, as Ironic ships them.
const config = `[DEFAULT]
host = site
my_ip = 127.0.0.1
rpc_transport = none
state_path = %[1]s
tempdir = %[1]s
auth_strategy = http_basic
http_basic_auth_user_file = %[1]s/htpasswd
enabled_hardware_types = redfish
enabled_boot_interfaces = redfish-virtual-media
enabled_management_interfaces = redfish
enabled_power_interfaces = redfish
enabled_deploy_interfaces = custom-agent
enabled_inspect_interfaces = agent
enabled_network_interfaces = noop
enabled_bios_interfaces = no-bios
enabled_firmware_interfaces = no-firmware
enabled_raid_interfaces = no-raid
enabled_vendor_interfaces = no-vendor
default_log_levels = eventlet.wsgi.server=WARN
[api]
host_ip = %[2]s
ramdisk_heartbeat_timeout = 10
[database]
connection = sqlite:///%[1]s/ironic.sqlite
[service_catalog]
auth_type = none
endpoint_override = http://%[2]s:6385
[deploy]
http_root = %[1]s
http_url = http://127.0.0.1:1
iso_master_path = %[1]s
ramdisk_image_download_source = http
[agent]
deploy_logs_local_path = %[1]s
certificates_path = %[1]s
post_deploy_get_power_state_retry_interval = 1
[dhcp]
dhcp_provider = none
[redfish]
use_swift = false
[oslo_concurrency]
lock_path = %[1]s
`

// Service is a running Ironic, on a loopback address of its own.
type Service struct {
	URL string
	// CredentialsFile is for --ironic-credentials.
	CredentialsFile string
	cmd             *exec.Cmd
}

// Start runs Ironic in dir, and returns once it is ready.
func Start(dir string) (*Service, error) {
	bin, err := component.IronicBin()
	if err != nil {
		return nil, err
	}
	s, err := configure(dir)
	if err != nil {
		return nil, err
	}
	file := filepath.Join(dir, configFile)
	sync := exec.Command(filepath.Join(bin, "ironic-dbsync"), "--config-file", file, "create_schema")
	if output, err := sync.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("ironic-dbsync: %w: %s", err, output)
	}
	s.cmd = exec.Command(filepath.Join(bin, "ironic"), "--config-file", file, "--log-file", filepath.Join(dir, "site.log"))
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		var reply struct{ Drivers []any }
		if err = s.Call("GET", "/drivers", nil, &reply); len(reply.Drivers) > 0 {
			return s, nil
		}
	}
	s.Close()
	return nil, fmt.Errorf("the site's Ironic did not start: %w", err)
}

// configure writes the settings and the login into dir.
func configure(dir string) (*Service, error) {
	address := lab.LoopbackAddress()
	s := &Service{URL: "http://" + address + ":6385", CredentialsFile: filepath.Join(dir, "login")}
	hash, _ := bcrypt.GenerateFromPassword([]byte(Password), bcrypt.MinCost)
	return s, errors.Join(
		os.WriteFile(filepath.Join(dir, configFile), fmt.Appendf(nil, config, dir, address), 0o600),
		os.WriteFile(filepath.Join(dir, "htpasswd"), fmt.Appendf(nil, "%s:%s\n", Username, hash), 0o600),
		os.WriteFile(s.CredentialsFile, []byte(Username+":"+Password+"\n"), 0o600),
	)
}

// Close ends a service that Start began.
func (s *Service) Close() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
}

// Call makes a request under /v1. The body and the reply may be nil.
func (s *Service) Call(method, path string, body, reply any) error {
	var encoded bytes.Buffer
	if body != nil {
		_ = json.NewEncoder(&encoded).Encode(body)
	}
	request, err := http.NewRequest(method, s.URL+"/v1"+path, &encoded)
	if err != nil {
		return err
	}
	request.SetBasicAuth(Username, Password)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-OpenStack-Ironic-API-Version", "1.89")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	switch {
	case err != nil || response.StatusCode >= http.StatusBadRequest:
		return errors.Join(err, fmt.Errorf("%s %s: %s %s", method, path, response.Status, text))
	case reply == nil:
		return nil
	default:
		return json.Unmarshal(text, reply)
	}
}
