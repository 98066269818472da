package siteironic

import (
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/must"
)

// startMariaDB runs a server with the empty database "ironic" until the test ends, and returns its socket.
// It opens no port and asks for no login, so dir must be private.
func startMariaDB(t testing.TB, dir string) (socket string) {
	t.Helper()
	socket = filepath.Join(dir, "mariadb.sock")
	data := filepath.Join(dir, "mariadb")
	setup := filepath.Join(dir, "setup.sql")
	must.Succeed(t, os.Mkdir(data, 0o700))
	must.Write(t, setup, "CREATE DATABASE ironic CHARACTER SET utf8;\n")
	me, err := user.Current()
	must.Succeed(t, err)
	// Debian's mariadb-server-core has the server without a service.
	server := exec.Command("/usr/sbin/mariadbd", "--no-defaults", "--skip-networking", "--skip-grant-tables",
		"--user="+me.Username, "--datadir="+data, "--socket="+socket, "--init-file="+setup,
		"--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0")
	startUntilCleanup(t, server, filepath.Join(dir, "mariadb.log"))
	must.Await(t, "MariaDB to listen", func() bool {
		conn, err := net.Dial("unix", socket)
		return err == nil && conn.Close() == nil
	})
	return socket
}

// startUntilCleanup runs a server and its children until the test ends. A failed test shows the end of its log.
func startUntilCleanup(t testing.TB, cmd *exec.Cmd, logPath string) {
	t.Helper()
	log, err := os.Create(logPath)
	must.Succeed(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	must.Succeed(t, cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
		if t.Failed() {
			lines := strings.Split(must.Read(t, logPath), "\n")
			t.Logf("the end of %s:\n%s", logPath, strings.Join(lines[max(len(lines)-10, 0):], "\n"))
		}
	})
}
