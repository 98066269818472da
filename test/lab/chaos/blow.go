// Package chaos kills the daemon and Ironic during an install, restarts the
// daemon as systemd would, and judges what that did to the servers.
package chaos

import (
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// Blow is what one kill destroys. Processes get SIGKILL.
type Blow struct{ Daemon, Ironic, Database bool }

// Blows returns every kind.
func Blows() []Blow {
	var blows []Blow
	for _, database := range []bool{true, false} {
		blows = append(blows, Blow{true, false, database}, Blow{false, true, database}, Blow{true, true, database})
	}
	return blows
}

func (b Blow) String() string {
	name := "daemon and Ironic"
	switch {
	case !b.Ironic:
		name = "daemon"
	case !b.Daemon:
		name = "Ironic"
	}
	if b.Database {
		name += ", database lost"
	}
	return name
}

func (b Blow) strike(r *rig.Rig) (err error) {
	if b.Daemon {
		r.Daemon().Kill()
	}
	// The database goes first, because a daemon that still runs starts the next Ironic as soon as this one ends.
	if b.Database {
		err = r.LoseIronicDatabase()
	}
	if b.Ironic {
		r.KillChildren()
	}
	return err
}

// Random returns a generator seeded by METALSTRAP_LAB_SEED, or else by seed.
func Random(t testing.TB, seed uint64) *rand.Rand {
	if text := os.Getenv("METALSTRAP_LAB_SEED"); text != "" {
		var err error
		if seed, err = strconv.ParseUint(text, 10, 64); err != nil {
			t.Fatal("METALSTRAP_LAB_SEED:", err)
		}
	}
	t.Log("seed", seed)
	return rand.New(rand.NewPCG(seed, 0))
}
