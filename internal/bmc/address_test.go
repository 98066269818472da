package bmc

import (
	"strings"
	"testing"
)

func TestParseAddress(t *testing.T) {
	ipmi := func(host, port string) Address {
		return Address{Family: IPMI, BootPath: PXE, Host: host, Port: port, Privilege: "ADMINISTRATOR"}
	}
	redfish := func(family Family, boot BootPath) Address {
		return Address{Family: family, BootPath: boot, Host: "b", Endpoint: "https://b", SystemPath: "/s/1"}
	}
	for text, want := range map[string]Address{
		"192.0.2.1":                        ipmi("192.0.2.1", "623"),
		"bmc.example.com":                  ipmi("bmc.example.com", "623"),
		"192.0.2.1:6230":                   ipmi("192.0.2.1", "6230"),
		"[fd00::1]:6230":                   ipmi("fd00::1", "6230"),
		"ipmi://[fd00::1]":                 ipmi("fd00::1", "623"),
		"ipmi://b:":                        ipmi("b", "623"),
		"ipmi:b":                           ipmi("b", "623"),
		"libvirt://b:6233/":                ipmi("b", "6233"),
		"ipmi://b?privilegelevel=operator": {Family: IPMI, BootPath: PXE, Host: "b", Port: "623", Privilege: "OPERATOR"},
		"redfish://b/s/1":                  redfish(Redfish, PXE),
		"ilo5-redfish://b/s/1":             redfish(Redfish, PXE),
		"redfish-virtualmedia://b:/s/1":    redfish(Redfish, VirtualMedia),
		"ilo5-virtualmedia+https://b/s/1":  redfish(Redfish, VirtualMedia),
		"redfish-uefihttp://b/s/1":         redfish(Redfish, UEFIHTTP),
		"idrac-redfish://b/s/1":            redfish(IDRAC, PXE),
		"idrac-virtualmedia://b/s/1":       redfish(IDRAC, VirtualMedia),
		"redfish+http://[::1]:8000/redfish/v1/": {
			Family: Redfish, BootPath: PXE, Host: "::1", Port: "8000", Endpoint: "http://[::1]:8000",
		},
	} {
		want.Text = text
		if got, err := ParseAddress(text); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
}

func TestParseAddressSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"":                              "empty",
		"idrac://b":                     "removed from Metal3; use idrac-virtualmedia",
		"ilo4-virtualmedia://b":         "only up to 4.20; use ipmi",
		"ilo5://b":                      "ilo5-virtualmedia",
		"irmc://b":                      "only up to 4.21; use redfish-virtualmedia",
		"https://b/redfish/v1":          "redfish-virtualmedia+https",
		"redfish-virtual-media://b":     "unknown scheme",
		"ipmi+http://b":                 "no + suffix",
		"redfish+ftp://b":               "+http or +https",
		"b:623":                         "needs a scheme",
		"b/redfish/v1":                  "needs a scheme",
		"[fd00::1]":                     "ipmi://[fd00::1]",
		"ipmi://fd00::1":                "brackets",
		"ipmi://192.0.2.300":            "neither an IP address",
		"ipmi://my_bmc":                 "neither an IP address",
		"ipmi://b:70000":                "65535",
		"ipmi://b/redfish/v1/Systems/1": "Redfish path",
		"ipmi://b?privilegelevel=root":  "OPERATOR",
		"redfish:///s/1":                "no host",
		"redfish://u:p@b":               "credentials",
		"redfish://b/s/1#x":             "remove",
	} {
		if _, err := ParseAddress(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParseAddress(f *testing.F) {
	for _, seed := range []string{"192.0.2.1:623", "ipmi://[fd00::1]", "redfish+http://b:8000/redfish/v1/Systems/1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		a, err := ParseAddress(text)
		if err == nil && (a.Controller() == "" || strings.ContainsAny(a.Host+a.Endpoint+a.SystemPath, " \n\"@")) {
			t.Errorf("accepted %+v", a)
		}
	})
}
