package firstboot

import (
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/must"
)

// ExpectSoundUnits fails the test if systemd has any complaint about these units under root.
func ExpectSoundUnits(t testing.TB, root string, units ...string) {
	t.Helper()
	// Every service depends on it.
	must.Write(t, root+"/usr/lib/systemd/system/sysinit.target", "[Unit]\n")
	arguments := append([]string{"verify", "--recursive-errors=no", "--root", root}, units...)
	if complaints := must.Run(t, "systemd-analyze", arguments...); complaints != "" {
		t.Errorf("systemd complains:\n%s", complaints)
	}
}
