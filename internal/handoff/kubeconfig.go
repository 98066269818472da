package handoff

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/metalstrap/metalstrap/internal/secret"
)

// requestTimeout outlasts the 30 s that the API server may give a webhook, so that we hear which one failed.
const requestTimeout = 45 * time.Second

// userAgent is also the name under which the API server notes the fields that we wrote.
const userAgent = "metalstrap"

// quotedSecrets finds the passwords in URLs, and the whole lists of users that client-go's errors quote.
var quotedSecrets = regexp.MustCompile(`(?s)( in list: ).*|(://|"[^\s":]*:(?://)?).*(@)`)

func maskSecrets(text string) string {
	return quotedSecrets.ReplaceAllString(text, "${1}${2}"+secret.Mask+"${3}")
}

// CheckKubeconfig reports whether the file names a cluster and holds usable credentials. It opens no connection.
func CheckKubeconfig(path string) error {
	c, err := connect(path)
	if err == nil {
		c.close()
	}
	return err
}

// connect reads the kubeconfig and nothing else: no $KUBECONFIG, and no service account of the pod we may run in.
func connect(path string) (*client, error) {
	c, err := newClient(path)
	if err != nil {
		return nil, fmt.Errorf("kubeconfig %s: %s", path, maskSecrets(err.Error()))
	}
	return c, nil
}

func newClient(path string) (*client, error) {
	config, err := loadKubeconfig(path)
	if err != nil {
		return nil, err
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	if config.Proxy == nil {
		// The API is on the machine network. A proxy in the environment is meant for the internet.
		config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	}
	config.QPS = -1 // we limit the requests in flight instead
	config.Timeout = requestTimeout
	config.UserAgent = userAgent
	config.WarningHandler = rest.NoWarnings{}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	api, err := dynamic.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	return &client{
		api: api, transport: httpClient.Transport, server: server.Host, kubeconfig: path,
		credentials: []secret.String{secret.New(config.BearerToken), secret.New(config.Password)},
	}, nil
}

func loadKubeconfig(path string) (*rest.Config, error) {
	file, err := clientcmd.LoadFromFile(path)
	if err != nil {
		return nil, err
	}
	if err := clientcmd.ResolveLocalPaths(file); err != nil {
		return nil, err
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("it has no current-context that names a cluster")
	}
	return config, err
}
