package rig

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// OpenTerminal returns a pseudo-terminal: the screen and keyboard for the test, and the end for a command.
func (r *Test) OpenTerminal() (screen, terminal *os.File) {
	r.t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	r.Must(err)
	r.t.Cleanup(func() { screen.Close() })
	r.Must(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	r.Must(unix.IoctlSetWinsize(int(screen.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 80}))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	r.Must(err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	r.Must(err)
	return screen, terminal
}
