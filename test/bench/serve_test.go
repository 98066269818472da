//go:build bench

package bench

import (
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/metalstrap/metalstrap/test/bench/rounds"
	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// TestServe compares the daemon's per-host ISOs with nginx on the same bytes as plain files.
func TestServe(t *testing.T) {
	hosts := rig.Hosts(3, 0)
	for _, h := range hosts {
		h.Spec.Timing.Firmware = time.Hour // so that the ISOs stay on offer
	}
	r := rig.ForTest(t, rig.Options{Hosts: hosts, ISO: coreos.RealProportions(1000 / rounds.Scaled(t, 1000))})
	ours := imageServer{name: "metalstrap", daemon: true, processes: []int{r.Serve().PID()}}
	folder := t.TempDir()
	address, workers := startNginx(t, r, folder)
	nginx := imageServer{name: "nginx", processes: workers}
	for _, h := range hosts {
		r.Await(h.Name+" to be powered on", h.PoweredOn)
		iso := saveImage(r, h.BMC.Inserted(), filepath.Join(folder, h.Name))
		ours.images = append(ours.images, iso)
		nginx.images = append(nginx.images, servedImage{&url.URL{Host: address, Path: "/" + h.Name}, iso.size})
	}
	printISOSizes(r, ours.images[0])

	memory := rounds.Measure{Name: "peak MB", Under: 64}
	rounds.Alternate(t, nginx.measure(r, downloadAll, 0), ours.measure(r, downloadAll, 0)).
		Print(os.Stdout, "12 downloads of per-host ISOs at once",
			rounds.Measure{Name: "server CPU ms", AtMost: 1.5}, rounds.Measure{Name: "seconds"}, memory)
	perConnection := int(rounds.Scaled(t, 4000))
	ranges := func(images []servedImage) error { return readRanges(images, perConnection) }
	total := perConnection * rangeConnections
	rounds.Alternate(t, nginx.measure(r, ranges, total), ours.measure(r, ranges, total)).
		Print(os.Stdout, "Ranges of 64 KiB on 16 connections",
			rounds.Measure{Name: "ranges a second", AtLeast: 0.6}, rounds.Measure{Name: "server CPU ms"}, memory)
}

func printISOSizes(r *rig.Test, slim servedImage) {
	whole, err := http.Head(r.MediaURL() + "/images/rhcos-live.iso")
	r.Must(err)
	defer whole.Body.Close()
	size := func(name string, bytes int64) rounds.Series {
		return rounds.Series{Name: name, Rounds: []rounds.Figures{{"MB": float64(bytes) / 1e6}}}
	}
	rounds.Results{Baseline: size("whole ISO", whole.ContentLength), Product: size("slim ISO", slim.size)}.
		Print(os.Stdout, "What a BMC must read", rounds.Measure{Name: "MB", AtMost: 0.15})
}

func saveImage(r *rig.Test, source, path string) servedImage {
	response, err := http.Get(source)
	r.Must(err)
	defer response.Body.Close()
	file, err := os.Create(path)
	r.Must(err)
	defer file.Close()
	// Large writes give nginx's copy large pages in the page cache, which sendfile is quicker on.
	size, err := io.CopyBuffer(struct{ io.Writer }{file}, response.Body, make([]byte, 4<<20))
	r.Must(err)
	r.Must(file.Sync())
	return servedImage{response.Request.URL, size}
}

type imageServer struct {
	name      string
	daemon    bool
	processes []int
	images    []servedImage
}

func (s imageServer) measure(r *rig.Test, work func([]servedImage) error, ranges int) rounds.Contender {
	return rounds.Contender{Name: s.name, Run: func() rounds.Figures {
		cpu, start := cpuTime(r, s.processes...), time.Now()
		r.Must(work(s.images))
		seconds := time.Since(start).Seconds()
		figures := rounds.Figures{
			"seconds":         seconds,
			"ranges a second": float64(ranges) / seconds,
			"server CPU ms":   (cpuTime(r, s.processes...) - cpu).Seconds() * 1e3,
		}
		if s.daemon {
			figures["peak MB"] = rounds.PeakMB(s.processes[0])
		}
		return figures
	}}
}

// cpuTime reads each process's CPU clock, which is far finer than the ticks in /proc.
func cpuTime(r *rig.Test, processes ...int) (total time.Duration) {
	for _, pid := range processes {
		var used unix.Timespec
		r.Must(unix.ClockGettime(int32(^pid<<3|2), &used)) // the id that clock_getcpuclockid(3) gives
		total += time.Duration(used.Nano())
	}
	return total
}
