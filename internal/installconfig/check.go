package installconfig

import "time"

// CheckOptions are the facts from outside the install directory that its checks depend on.
type CheckOptions struct {
	Now time.Time
	// Begun means that a disk has been written for this cluster. Expired certificates then don't stop a resume.
	Begun bool
}

// Check looks for reasons why the cluster that this directory describes can't form. Every command that leads to a
// disk being written calls it. The config's own mistakes are in d.Problems, and are not repeated.
func (d *Directory) Check(CheckOptions) Problems {
	return d.ignitionProblems()
}
