package installconfig

import (
	"regexp"
	"strings"
	"testing"
)

func TestAMissingBootMACPointsToInspectUnlessItIsAllowed(t *testing.T) {
	text := regexp.MustCompile(` *bootMACAddress: .*\n`).ReplaceAll(fleet(3, false), nil)
	_, problems := Parse(text)
	if len(problems) != 3 || !strings.Contains(problems[0].Message, "metalstrap inspect --write") {
		t.Errorf("got %v", problems)
	}
	config, problems := Parse(text, AllowMissingBootMAC())
	if len(problems) > 0 || len(config.Hosts) != 3 {
		t.Errorf("got %d hosts and %v", len(config.Hosts), problems)
	}
}

func TestOnlyTheWorkersThatThePoolWantsAreInstalled(t *testing.T) {
	text := strings.Replace(string(fleet(6, false)), "replicas: 0", "replicas: 2", 1)
	for want, options := range map[int][]Option{3: nil, 5: {InstallWorkers()}} {
		config, _ := Parse([]byte(text), options...)
		for i, h := range config.Hosts {
			if h.Install != (i < want) {
				t.Errorf("with %d to install, Install of %s is %t", want, h.Name, h.Install)
			}
		}
	}
}
