package installer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/metalstrap/metalstrap/internal/secret"
)

// The installer's files, by their paths in an install directory.
const (
	// BootstrapFile is the bootstrap machine's Ignition config.
	BootstrapFile = "bootstrap.ign"
	// KubeconfigFile is the administrator's kubeconfig.
	KubeconfigFile = "auth/kubeconfig"
	// PasswordFile holds the password of the user kubeadmin.
	PasswordFile = "auth/kubeadmin-password"
	// LogFile is the installer's own log, at the level debug.
	LogFile = ".openshift_install.log"

	configFile = "install-config.yaml"
	// stateFile holds every asset that the installer has made. With it there, it makes no new certificates.
	// Without it, 'wait-for' doesn't know that the platform is bare metal, and gives up sooner.
	stateFile = ".openshift_install_state.json"
)

// ignitionFiles lists what 'create ignition-configs' is asked for. bootstrap.ign comes last, so that a directory which
// has it has them all.
func ignitionFiles() []string {
	return []string{
		KubeconfigFile, PasswordFile, "master.ign", "arbiter.ign", "worker.ign", "metadata.json", BootstrapFile,
	}
}

// generatedFiles adds those that other commands write too. 'wait-for bootstrap-complete' writes .masters.json.
func generatedFiles() []string {
	return slices.Concat([]string{LogFile, ".masters.json", stateFile}, ignitionFiles())
}

// Present returns those files of 'create ignition-configs' that a directory has.
func Present(dir string) []string { return existing(dir, ignitionFiles()) }

func existing(dir string, names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err != nil
	})
}

// BootstrapSum returns the SHA-256 of a directory's bootstrap.ign, or nothing if that can't be read.
func BootstrapSum(dir string) string {
	text, err := os.ReadFile(filepath.Join(dir, BootstrapFile))
	if err != nil {
		return ""
	}
	return sum(text)
}

func sum(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// CreateIgnition has the installer make a new cluster's files in the folder work, which it empties first.
func (p Program) CreateIgnition(ctx context.Context, work string, config secret.String, manifests Manifests) error {
	if err := os.RemoveAll(work); err != nil {
		return err
	}
	err := errors.Join(writeFile(work, configFile, []byte(config.Reveal())), manifests.writeKeys(work))
	if err != nil {
		return err
	}
	// Manifests that lie beside a config are ignored or discarded. They count only once the installer's own are there.
	if manifests.changeAnything() {
		if err := p.run(ctx, []string{"create", "manifests", "--dir", work}, p.say); err != nil {
			return err
		}
		if err := manifests.applyTo(work); err != nil {
			return err
		}
	}
	if err := p.run(ctx, []string{"create", "ignition-configs", "--dir", work}, p.say); err != nil {
		return err
	}
	for _, name := range []string{BootstrapFile, KubeconfigFile, "master.ign", "metadata.json"} {
		if !slices.Contains(Present(work), name) {
			return fmt.Errorf("'%s create ignition-configs' made no %s: is it openshift-install?", p.Path, name)
		}
	}
	return nil
}

// Publish moves what CreateIgnition has made into the install directory, and removes work. Call SetAside first.
func Publish(work, dir string) error {
	names := existing(work, generatedFiles())
	for _, name := range names {
		// The installer doesn't wait for the disk, and the record of this step will.
		if err := syncFile(filepath.Join(work, name)); err != nil {
			return err
		}
	}
	if err := move(work, dir, names); err != nil {
		return err
	}
	return os.RemoveAll(work)
}

// SetAside moves the installer's files out of an install directory, and returns their names. The config and the
// manifests stay. It makes the folder to only if it has something to put there.
func SetAside(dir, to string) ([]string, error) {
	if err := saveBaseline(dir); err != nil {
		return nil, err
	}
	names := existing(dir, generatedFiles())
	slices.Reverse(names)
	err := move(dir, to, names)
	// This fails, as it should, if the user keeps something else there.
	_ = os.Remove(filepath.Join(dir, filepath.Dir(KubeconfigFile)))
	return names, err
}

func move(from, to string, names []string) error {
	for _, name := range names {
		target := filepath.Join(to, name)
		if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(from, name), target); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(dir, name string, content []byte) error {
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}

func syncFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
