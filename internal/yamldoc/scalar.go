package yamldoc

import (
	"fmt"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Verbatim is the scalar as typed: YAML's numbers and dates don't exist here.
func (f Field) Verbatim() string {
	f = f.Because(InvalidValue)
	switch {
	case !f.IsSet():
	case f.Node.Kind != yaml.ScalarNode:
		f.Errorf("must be one value, not a list or a mapping; if it begins with [ or {, put it in single quotes")
	case f.Node.Style&yaml.TaggedStyle != 0 && !slices.Contains([]string{"!!str", "!!int", "!!bool"}, f.Node.Tag):
		f.Errorf("begins with !, which YAML takes for a tag; put the value in single quotes")
	default:
		return f.Node.Value
	}
	return ""
}

// Text is Verbatim without the spaces around it.
func (f Field) Text() string { return strings.TrimSpace(f.Verbatim()) }

// Parsed reads a field with parse, and says what is wanted if that refuses it.
// The result is the zero value and false for a field that is unset or invalid.
func Parsed[T any](f Field, want string, parse func(string) (T, bool)) (T, bool) {
	var zero T
	if f.Verbatim() == "" {
		return zero, false
	}
	value, ok := parse(f.Text())
	if !ok {
		f.Invalid(want)
		return zero, false
	}
	return value, true
}

// Matching returns the text if it matches.
func (f Field) Matching(want string, matches func(string) bool) string {
	text, _ := Parsed(f, want, func(text string) (string, bool) { return text, matches(text) })
	return text
}

// Choice returns the option that the value spells in any letter case, or "".
func (f Field) Choice(options ...string) string {
	value := f.Text()
	if i := slices.IndexFunc(options, func(option string) bool { return strings.EqualFold(value, option) }); i >= 0 {
		return options[i]
	}
	if f.Verbatim() != "" {
		f.Invalid("one of " + strings.Join(options, ", ") + didYouMean(value, options))
	}
	return ""
}

// Switch reads a boolean in any spelling of YAML 1.1 or nmstate, and says whether one is given.
func (f Field) Switch() (on, given bool) {
	return Parsed(f, "true or false", func(text string) (on, ok bool) {
		switch strings.ToLower(text) {
		case "true", "yes", "on", "y", "1":
			return true, true
		case "false", "no", "off", "n", "0":
			return false, true
		}
		return false, false
	})
}

// Bool is Switch for a boolean whose default is false.
func (f Field) Bool() bool {
	on, _ := f.Switch()
	return on
}

// Number reads a whole number. It refuses a leading zero, which openshift-install's YAML reads as octal.
func (f Field) Number(lowest, highest int) (number int, given bool) {
	if !f.IsSet() {
		return 0, false
	}
	bounds := fmt.Sprintf("%d to %d", lowest, highest)
	if highest == math.MaxInt32 {
		bounds = fmt.Sprintf("%d up", lowest)
	}
	return Parsed(f, "a whole number from "+bounds+", with no unit or leading zero", func(text string) (int, bool) {
		number, err := strconv.Atoi(text)
		return number, err == nil && text == strconv.Itoa(number) && lowest <= number && number <= highest
	})
}

// Count is Number for one from 0 up, whose default is 0.
func (f Field) Count() int {
	number, _ := f.Number(0, math.MaxInt32)
	return number
}

const wantIP = "an IP address such as 192.0.2.1 or 2001:db8::1"

// IP reads the address of one machine.
func (f Field) IP() netip.Addr {
	ip, _ := Parsed(f, wantIP, ParseIP)
	return ip
}

// AnyIP is IP for a place where 0.0.0.0, :: or a multicast address has a meaning.
func (f Field) AnyIP() netip.Addr {
	ip, _ := Parsed(f, wantIP, parseAnyIP)
	return ip
}

// ParseIP is IP for text that is only part of a value.
func ParseIP(text string) (netip.Addr, bool) {
	ip, ok := parseAnyIP(text)
	return ip, ok && !ip.IsUnspecified() && !ip.IsMulticast()
}

func parseAnyIP(text string) (netip.Addr, bool) {
	ip, err := netip.ParseAddr(text)
	return ip.Unmap(), err == nil && ip.Zone() == ""
}

// CIDR reads a network.
func (f Field) CIDR() netip.Prefix {
	prefix, _ := Parsed(f, "a network such as 192.0.2.0/24", func(text string) (netip.Prefix, bool) {
		prefix, err := netip.ParsePrefix(text)
		return prefix, err == nil
	})
	if prefix != prefix.Masked() {
		f.Because(InvalidValue).Errorf("%s has host bits set; the network is %s", prefix, prefix.Masked())
	}
	return prefix.Masked()
}

// MAC gives a MAC address in lower case with colons.
func (f Field) MAC() string {
	mac, _ := Parsed(f, "a MAC address such as 52:54:00:12:34:56", ParseMAC)
	return mac
}

// UnicastMAC is MAC for an address that a NIC is to be given, or found by.
func (f Field) UnicastMAC() string {
	mac := f.MAC()
	if mac == "00:00:00:00:00:00" || mac != "" && strings.ContainsAny(mac[1:2], "13579bdf") {
		f.Because(InvalidValue).Errorf("%s is a multicast or empty address, which no NIC can have; "+
			"an address of your own choice may begin with 52:54:00", mac)
		return ""
	}
	return mac
}

// ParseMAC is MAC for plain text.
func ParseMAC(text string) (string, bool) {
	mac, err := net.ParseMAC(text)
	return mac.String(), err == nil && len(mac) == 6
}
