//go:build bench

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/bench/rounds"
	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestFetchISO(t *testing.T) {
	size := rounds.Scaled(t, 1200e6)
	d := startFetchDepot(t, depot.Options{ISO: writeRepeated(t, depot.Noise(1, 4e6), size)})
	rounds.Alternate(t,
		fetchByScript(t, "curl, sync", `curl -fsS -o file "$1" && sync file`, d.Mirror.ISO.URL),
		fetchByProduct(t, d, "iso", d.Mirror.ISO.SHA256),
	).Print(os.Stdout, fmt.Sprintf("Fetch, verify and sync %d MB", size/1e6),
		rounds.Measure{Name: "seconds", AtMost: 1.1}, rounds.Measure{Name: "CPU seconds"},
		rounds.Measure{Name: "peak MB", Under: 64})
}

func TestFetchGzip(t *testing.T) {
	size := rounds.Scaled(t, 650e6)
	d := startFetchDepot(t, depot.Options{ISO: os.DevNull, BootstrapImage: writeRepeated(t, packedProgram(t), size)})
	const script = `curl -fsS -o file.gz "$1" && openssl sha256 file.gz | grep -q "$2" &&
		gunzip file.gz && openssl sha256 file | grep -q "$3"`
	image := d.Mirror.Bootstrap
	rounds.Alternate(t,
		fetchByScript(t, "curl, gunzip, openssl", script, image.URL, image.SHA256, image.UnpackedSHA256),
		fetchByProduct(t, d, "bootstrap", image.UnpackedSHA256),
	).Print(os.Stdout, fmt.Sprintf("Fetch a gzip of %d MB, unpack it and check both sums", size/1e6),
		rounds.Measure{Name: "seconds", AtMost: 0.5}, rounds.Measure{Name: "CPU seconds"},
		rounds.Measure{Name: "peak MB", Under: 64})
}

// packedProgram is a gzip of machine code, which is what an OS image mostly holds.
func packedProgram(t *testing.T) []byte {
	program, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	return depot.Gzip(program)
}

// writeRepeated makes a file of at least size bytes from whole copies of block.
func writeRepeated(t *testing.T, block []byte, size int64) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "image"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for written := int64(0); written < size; written += int64(len(block)) {
		if _, err := file.Write(block); err != nil {
			t.Fatal(err)
		}
	}
	return file.Name()
}

func startFetchDepot(t *testing.T, options depot.Options) *depot.Depot {
	d, err := depot.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.Close)
	return d
}

func fetchByScript(t *testing.T, name, script string, arguments ...string) rounds.Contender {
	return rounds.Contender{Name: name, Run: func() rounds.Figures {
		figures, _ := timeFetch(t, exec.Command("sh", append([]string{"-c", script, "sh"}, arguments...)...))
		delete(figures, "peak MB") // only the shell's
		return figures
	}}
}

func fetchByProduct(t *testing.T, d *depot.Depot, image, sum string) rounds.Contender {
	binary, err := rig.Binary()
	if err != nil {
		t.Fatal(err)
	}
	return rounds.Contender{Name: "metalstrap", Run: func() rounds.Figures {
		figures, output := timeFetch(t, exec.Command(binary, "images", "fetch", "--only", image,
			"--release-image", d.ReleaseImage, "--cache-dir", "cache"))
		if !strings.Contains(output, sum) {
			t.Fatalf("the image %s was not fetched:\n%s", sum, output)
		}
		return figures
	}}
}

// timeFetch runs cmd in an empty folder, with no earlier writes still on their way to the disk.
func timeFetch(t *testing.T, cmd *exec.Cmd) (rounds.Figures, string) {
	var output strings.Builder
	cmd.Dir, cmd.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH")}
	cmd.Stdout, cmd.Stderr = &output, &output
	defer os.RemoveAll(cmd.Dir)
	syscall.Sync()

	start := time.Now()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	var peak float64
	for tick := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-tick:
			peak = max(peak, rounds.PeakMB(cmd.Process.Pid))
		case err := <-ended:
			if err != nil {
				t.Fatalf("%s: %v\n%s", cmd, err, &output)
			}
			cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			figures := rounds.Figures{"seconds": time.Since(start).Seconds(), "CPU seconds": cpu.Seconds(), "peak MB": peak}
			return figures, output.String()
		}
	}
}
