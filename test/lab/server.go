package lab

import (
	"context"
	"net"
	"slices"
	"sync"

	"github.com/metalstrap/metalstrap/test/lab/redfish"
)

// Server is a running simulated server, powered off at first. Power and the
// boot device are controlled through its BMC.
type Server struct {
	Spec Spec
	BMC  *redfish.BMC
	Port *redfish.Port

	mu      sync.Mutex
	ports   []*redfish.Port
	faults  Faults
	history History
	cut     context.CancelFunc // nil while the power is off
	ended   chan struct{}      // closed when the last boot has stopped working
}

// Start opens the BMC's port.
func Start(spec Spec) (*Server, error) {
	if spec.BMC.MACs == nil {
		for _, nic := range spec.NICs {
			spec.BMC.MACs = append(spec.BMC.MACs, nic.MAC)
		}
	}
	if spec.BMC.Drives == nil {
		for _, disk := range spec.Disks {
			drive := redfish.Drive{Serial: disk.Serial, WWN: disk.WWN, Model: disk.Model, Size: disk.Size}
			spec.BMC.Drives = append(spec.BMC.Drives, drive)
		}
	}
	if spec.Dial == nil {
		spec.Dial = dialLoopback
	}
	if spec.Listen == nil {
		spec.Listen = net.Listen
	}
	s := &Server{Spec: spec, history: History{State: Off}, ended: make(chan struct{})}
	close(s.ended)
	s.BMC = redfish.New(machine{s}, spec.BMC)
	if mac := s.BMC.USBMAC(); mac != "" {
		s.Spec.NICs = append(slices.Clone(spec.NICs), NIC{Name: "usb0", MAC: mac})
	}
	var err error
	if s.Port, err = s.AddPort(spec.BMCAddress); err != nil {
		return nil, err
	}
	return s, nil
}

// AddPort gives the BMC another address.
func (s *Server) AddPort(address string) (*redfish.Port, error) {
	port, err := s.BMC.Listen(address, s.Spec.BMCTLS)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.ports = append(s.ports, port)
	}
	return port, err
}

// BootMAC is the MAC of the first NIC.
func (s *Server) BootMAC() string { return s.Spec.NICs[0].MAC }

// PoweredOn says whether the power is on.
func (s *Server) PoweredOn() bool { return machine{s}.PoweredOn() }

// Close unplugs the server. Its history stays readable.
func (s *Server) Close() {
	s.mu.Lock()
	ports := s.ports
	s.mu.Unlock()
	for _, port := range ports {
		port.Close()
	}
	s.BMC.PowerOff()
}

// machine is the server as its BMC sees it.
type machine struct{ *Server }

func (m machine) PoweredOn() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.cut != nil
}

func (m machine) PowerOn(firmware redfish.Boot) error {
	ctx, cut := context.WithCancel(context.Background())
	m.mu.Lock()
	defer m.mu.Unlock()
	previous, ended := m.ended, make(chan struct{})
	m.cut, m.ended = cut, ended
	m.history.beginBoot(firmware.Device)
	go func() {
		defer close(ended)
		<-previous
		m.boot(ctx, firmware)
	}()
	return nil
}

func (m machine) PowerOff() { <-m.cutPower() }

func (s *Server) cutPower() (ended <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cut != nil {
		s.cut()
		s.cut, s.history.State = nil, Off
		s.history.note("power off")
	}
	return s.ended
}
