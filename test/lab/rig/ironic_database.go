package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/metalstrap/metalstrap/test/lab/component"
)

// runStatement prints whether it has changed a row.
const runStatement = `
import sqlite3, sys
with sqlite3.connect(sys.argv[1], timeout=60) as database:
    print(database.execute(sys.argv[2]).rowcount > 0, end="")
`

func (r *Rig) ironicDatabase() string { return filepath.Join(r.StateDir, "ironic", "ironic.sqlite") }

// LoseIronicDatabase deletes Ironic's database.
func (r *Rig) LoseIronicDatabase() error {
	database := r.ironicDatabase()
	return errors.Join(os.RemoveAll(database), os.RemoveAll(database+"-wal"), os.RemoveAll(database+"-shm"))
}

// EditIronicDatabase runs an SQL statement. It is for the state that a kill leaves at a moment too short to hit.
func (r *Rig) EditIronicDatabase(statement string) (changed bool, err error) {
	bin, err := component.IronicBin()
	if err != nil {
		return false, err
	}
	python := exec.Command(filepath.Join(bin, "ironic-python"), "-c", runStatement, r.ironicDatabase(), statement)
	output, err := python.CombinedOutput()
	if err != nil {
		return false, fmt.Errorf("edit Ironic's database: %w: %s", err, output)
	}
	return string(output) == "True", nil
}
