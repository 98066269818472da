package cli

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"unsafe"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"metalstrap":      func() { os.Exit(Main()) },
		"exits":           exits,
		"without-sockets": withoutSockets,
	})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/script"})
}

// exits CODE COMMAND... succeeds if the command exits with that code. A signal counts as -1.
func exits() {
	cmd := exec.Command(os.Args[2], os.Args[3:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	err := cmd.Run()
	if cmd.ProcessState == nil || strconv.Itoa(cmd.ProcessState.ExitCode()) != os.Args[1] {
		fmt.Fprintf(os.Stderr, "want exit code %s, got %v\n", os.Args[1], err)
		os.Exit(1)
	}
}

// without-sockets COMMAND... has the kernel kill the command if it makes a socket, as any DNS lookup must.
func withoutSockets() {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_SOCKET, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_KILL_PROCESS},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	path, err := exec.LookPath(os.Args[1])
	must(err)
	runtime.LockOSThread()
	must(unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}))
	must(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		panic(errno)
	}
	must(syscall.Exec(path, os.Args[1:], os.Environ()))
}
