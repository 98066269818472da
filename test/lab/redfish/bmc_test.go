package redfish_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stmcginnis/gofish"
	gofishtypes "github.com/stmcginnis/gofish/redfish"

	"github.com/metalstrap/metalstrap/test/lab/redfish"
)

type machine struct {
	sync.Mutex
	on    bool
	boots []redfish.Boot
}

func (m *machine) PowerOn(boot redfish.Boot) error {
	m.Lock()
	defer m.Unlock()
	m.on, m.boots = true, append(m.boots, boot)
	return nil
}

func (m *machine) PowerOff() {
	m.Lock()
	defer m.Unlock()
	m.on = false
}

func (m *machine) PoweredOn() bool {
	m.Lock()
	defer m.Unlock()
	return m.on
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func connect(t *testing.T, bmc *redfish.BMC, password string) (*gofish.APIClient, error) {
	port := must(bmc.Listen("127.0.0.1:0", true))(t)
	t.Cleanup(port.Close)
	return gofish.Connect(gofish.ClientConfig{Endpoint: port.URL(), Username: "admin", Password: password, Insecure: true})
}

func TestReadingIsNotAWriteAndLoginsAreCounted(t *testing.T) {
	bmc := redfish.New(&machine{}, redfish.Options{MACs: []string{"52:54:00:aa:00:01"}})
	if _, err := connect(t, bmc, "wrong"); err == nil {
		t.Error("a wrong password was accepted")
	}
	client := must(connect(t, bmc, "password"))(t)
	system := must(client.Service.Systems())(t)[0]
	if nics := must(system.EthernetInterfaces())(t); len(nics) != 1 || nics[0].MACAddress != "52:54:00:AA:00:01" {
		t.Errorf("NICs: %+v", nics)
	}
	if got, want := bmc.Logins(), (redfish.Logins{Accepted: 1, Refused: 1, OpenSessions: 1}); got != want {
		t.Errorf("logins: %+v, want %+v", got, want)
	}
	client.Logout()
	if bmc.Logins().OpenSessions != 0 || len(bmc.Writes()) != 0 {
		t.Errorf("after logout: %+v, writes %v", bmc.Logins(), bmc.Writes())
	}
}

func TestBootsOnceFromACDThatIsReadableUntilEjected(t *testing.T) {
	images := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader("0123456789"))
	}))
	defer images.Close()
	m := &machine{}
	bmc := redfish.New(m, redfish.Options{})
	client := must(connect(t, bmc, "password"))(t)
	system := must(client.Service.Systems())(t)[0]
	cd := must(gofishtypes.GetVirtualMedia(client, "/redfish/v1/Managers/1/VirtualMedia/CD"))(t)

	err := errors.Join(
		cd.InsertMedia(images.URL, true, true),
		system.SetBoot(gofishtypes.Boot{BootSourceOverrideTarget: "Cd", BootSourceOverrideEnabled: "Once"}),
		system.Reset("On"), system.Reset("ForceRestart"))
	if err != nil || len(m.boots) != 2 || m.boots[0].Device != redfish.CD || m.boots[1].Device != redfish.Disk {
		t.Fatalf("boots %+v, error %v", m.boots, err)
	}
	image, part := m.boots[0].CD.Open(t.Context()), make([]byte, 3)
	if _, err := image.ReadAt(part, 4); err != nil || string(part) != "456" {
		t.Errorf("read %q, error %v", part, err)
	}
	if err := cd.EjectMedia(); err != nil {
		t.Fatal(err)
	}
	if _, err := image.ReadAt(part, 4); !errors.Is(err, redfish.ErrEjected) {
		t.Errorf("read after the eject: %v", err)
	}
	if len(bmc.Writes()) != 5 {
		t.Errorf("writes: %v, want 5", bmc.Writes())
	}
}
