//go:build bench

package bench

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// nginxConfig is Debian's tuning for static files, without a log or a limit on a connection's requests.
const nginxConfig = `
daemon off;
user %s;
worker_processes %d;
pid nginx.pid;
events {}
http {
	sendfile on;
	tcp_nopush on;
	access_log off;
	keepalive_requests 100000000;
	client_body_temp_path temp;
	proxy_temp_path temp;
	fastcgi_temp_path temp;
	uwsgi_temp_path temp;
	scgi_temp_path temp;
	server {
		listen %s reuseport;
		root .;
	}
}
`

// startNginx serves folder on loopback, and returns its address and its workers' process ids.
func startNginx(t *testing.T, r *rig.Test, folder string) (address string, workers []int) {
	t.Helper()
	port := strconv.Itoa(r.Ports.Spare)
	address = net.JoinHostPort("127.0.0.1", port)
	_, err := exec.LookPath("pgrep")
	r.Must(err)
	self, err := user.Current()
	r.Must(err)
	config := filepath.Join(folder, "nginx.conf")
	r.Must(os.WriteFile(config, fmt.Appendf(nil, nginxConfig, self.Username, runtime.NumCPU(), address), 0o600))

	nginx := exec.CommandContext(t.Context(), "/usr/sbin/nginx", "-p", folder, "-c", config, "-e", "stderr")
	nginx.Stderr = os.Stderr
	nginx.Cancel = func() error { return nginx.Process.Signal(syscall.SIGTERM) } // SIGKILL would leave the workers
	r.Must(nginx.Start())
	t.Cleanup(func() { _ = nginx.Wait() })

	r.Await("nginx to start its workers", func() bool {
		workers = childrenOf(nginx.Process.Pid)
		return len(workers) == runtime.NumCPU()
	})
	return address, workers
}

func childrenOf(parent int) (children []int) {
	output, _ := exec.Command("pgrep", "--parent", strconv.Itoa(parent)).Output()
	for _, field := range strings.Fields(string(output)) {
		if pid, err := strconv.Atoi(field); err == nil {
			children = append(children, pid)
		}
	}
	return children
}
