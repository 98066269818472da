package installer

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vincent-petithory/dataurl"

	"github.com/metalstrap/metalstrap/test/lab/must"
)

// Clear leaves an install directory of a rig as it is before openshift-install has run.
func Clear(t testing.TB, dir string) {
	for _, name := range []string{"bootstrap.ign", "master.ign", "arbiter.ign", "worker.ign", "metadata.json", "auth"} {
		must.Succeed(t, os.RemoveAll(filepath.Join(dir, name)))
	}
}

// InfraID returns that of an install directory's cluster.
func InfraID(t testing.TB, dir string) string {
	t.Helper()
	var metadata struct{ InfraID string }
	must.Succeed(t, json.Unmarshal([]byte(must.Read(t, filepath.Join(dir, "metadata.json"))), &metadata))
	return metadata.InfraID
}

// Manifests returns those that bootstrap.ign gives the cluster, by the paths that they had in the install directory.
func Manifests(t testing.TB, dir string) map[string]string {
	t.Helper()
	var ignition struct {
		Storage struct {
			Files []struct {
				Path     string
				Contents struct{ Source string }
			}
		}
	}
	must.Succeed(t, json.Unmarshal([]byte(must.Read(t, filepath.Join(dir, "bootstrap.ign"))), &ignition))
	manifests := map[string]string{}
	for _, file := range ignition.Storage.Files {
		if name, found := strings.CutPrefix(file.Path, "/opt/openshift/"); found {
			content, err := dataurl.DecodeString(file.Contents.Source)
			must.Succeed(t, err)
			manifests[name] = string(content.Data)
		}
	}
	return manifests
}
