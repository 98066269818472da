package guestimage

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/metalstrap/metalstrap/test/lab/component"
)

//go:embed recipe
var recipe embed.FS

// A stage is the script recipe/NAME.sh, which fills the folder $OUT. That
// folder is named after all that goes in, so an edit rebuilds only what
// follows from it.
type stage struct {
	name   string
	inputs []string // other files of the recipe that the script reads
	env    []string
}

func (s stage) build(ctx context.Context) (string, error) {
	dir, err := s.folder()
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	work, err := os.MkdirTemp(filepath.Dir(dir), "unfinished-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)

	out := filepath.Join(work, "out")
	if err := s.run(ctx, filepath.Join(work, "recipe"), out); err != nil {
		return "", fmt.Errorf("build the guest's %s stage: %w", s.name, err)
	}
	// Another run may have finished the same stage meanwhile.
	if err := os.Rename(out, dir); err != nil && !os.IsExist(err) {
		return "", err
	}
	return dir, nil
}

func (s stage) folder() (string, error) {
	cache, err := component.Cache()
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	fmt.Fprintln(hash, s.env)
	for _, name := range append([]string{s.name + ".sh"}, s.inputs...) {
		text, err := recipe.ReadFile("recipe/" + name)
		if err != nil {
			return "", err
		}
		hash.Write(text)
	}
	return filepath.Join(cache, "guest", fmt.Sprintf("%s-%.6x", s.name, hash.Sum(nil))), nil
}

func (s stage) run(ctx context.Context, scripts, out string) error {
	files, err := fs.Sub(recipe, "recipe")
	if err != nil {
		return err
	}
	if err := os.CopyFS(scripts, files); err != nil {
		return err
	}
	if err := os.Mkdir(out, 0o755); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "bash", filepath.Join(scripts, s.name+".sh"))
	cmd.Env = append(append(os.Environ(), s.env...), "RECIPE="+scripts, "OUT="+out)
	// With mounts of its own, a build that dies leaves no /dev under the
	// folder that is then removed.
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}
