package cluster

import (
	"context"
	"encoding/pem"
	"fmt"
	"os/exec"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// WriteKubeconfig writes an administrator's kubeconfig that leads through the proxy.
func (c *Cluster) WriteKubeconfig(path string) error {
	return c.WriteKubeconfigWithToken(path, c.AdminToken)
}

// WriteKubeconfigWithToken is WriteKubeconfig for another user, or for one that the server doesn't know.
func (c *Cluster) WriteKubeconfigWithToken(path, token string) error {
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.server.Certificate().Raw})
	return clientcmd.WriteToFile(api.Config{
		Clusters:       map[string]*api.Cluster{"lab": {Server: c.URL(), CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*api.AuthInfo{"admin": {Token: token}},
		Contexts:       map[string]*api.Context{"admin": {Cluster: "lab", AuthInfo: "admin"}},
		CurrentContext: "admin",
	}, path)
}

// Kubectl runs the real kubectl as an administrator, through the proxy, and returns all that it printed.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) (string, error) {
	kubeconfig := filepath.Join(c.dir, "kubeconfig")
	if err := c.WriteKubeconfig(kubeconfig); err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, filepath.Join(c.bin, "kubectl"), args...)
	cmd.Env = []string{"HOME=" + c.dir, "KUBECONFIG=" + kubeconfig}
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %q: %w: %s", args, err, output)
	}
	return string(output), err
}
