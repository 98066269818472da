package bootmedia

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/metalstrap/metalstrap/internal/host"
)

// Scripts leave with status 1: after a success, UEFI stops at its menu and tries no other device.
const (
	entryScript = "#!ipxe\nchain /ipxe/${netX/mac:hexhyp} || exit 1\n"
	exitScript  = "#!ipxe\necho metalstrap has nothing to boot on this host\nexit 1\n"
)

// bootScript names the initramfs twice, because older iPXE hands a UEFI kernel only what initrd= names.
func bootScript(site Site, media Media) string {
	arguments := strings.Join(KernelArguments(site, media), " ")
	return fmt.Sprintf("#!ipxe\nkernel %s initrd=%s %s\ninitrd %s\nboot\n",
		site.MediaURL+media.Kernel, initramfsName, arguments, site.MediaURL+media.Initramfs)
}

func serveEntryScript(w http.ResponseWriter, _ *http.Request) { writeScript(w, entryScript) }

func (s *Server) serveHostScript(w http.ResponseWriter, r *http.Request) {
	mac := strings.ReplaceAll(strings.ToLower(r.PathValue("mac")), "-", ":")
	media, err := s.lookUp(func() *offer { return s.byMAC[mac] })
	if err != nil || media.script == "" {
		writeScript(w, exitScript)
		return
	}
	s.options.Report(media.attempt, host.Reached{Milestone: host.BootScript})
	writeScript(w, media.script)
}

func writeScript(w http.ResponseWriter, script string) {
	w.Header().Set("Content-Type", "text/plain")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = io.WriteString(w, script)
}
