package bootstrapvm

import "github.com/metalstrap/metalstrap/internal/journal"

// serviceJournal is that of metalstrap.service on this machine.
const serviceJournal = "/var/lib/metalstrap/" + journal.FileName

// checkNotBehind fails if the journal at path, where it can be read, has begun a host that ours would install.
func checkNotBehind(ours journal.State, path string) error {
	other, _ := journal.Read(path)
	if other.Cluster != ours.Cluster {
		return nil
	}
	for mac, entry := range other.Hosts {
		if known, found := ours.Hosts[mac]; entry.Begun() && (!found || !known.Begun()) {
			return refuse("%s knows of an install of %s, which the VM would repeat: stop metalstrap.service, and copy that file into "+
				"the install directory's .metalstrap, or pass --reinstall to install EVERY control-plane host again", path, entry.Name)
		}
	}
	return nil
}
