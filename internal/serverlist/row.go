package serverlist

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// columns say where each field is in a row.
type columns struct {
	places map[field]int
	titles []string
}

var (
	// placeholder is what people write in a cell that has no value yet. A password may be any of these.
	placeholder = regexp.MustCompile(`^(?i)(-+|–|—|\?+|#?n/?a|tb[acd]|none|null|unknown)$`)
	totalLabel  = regexp.MustCompile(`^(?i)(grand |sub)?totals?\b[^.-]*$`)
	hostName    = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?(\.[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)*$`)
)

// clean drops the spaces around a cell, and the invisible characters that come with pasted text.
func clean(cell string) string {
	return strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}

func (c columns) raw(r record, f field) string {
	if place, found := c.places[f]; found {
		return r.cell(place)
	}
	return ""
}

func (c columns) text(r record, f field) string {
	if text := clean(c.raw(r, f)); !placeholder.MatchString(text) {
		return text
	}
	return ""
}

// isComment reports whether a row begins with #. In a column of passwords or of numbers, that is a value.
func (c columns) isComment(r record) bool {
	if !strings.HasPrefix(clean(r.cell(0)), "#") {
		return false
	}
	for f, place := range c.places {
		if place == 0 {
			return f != passwordField
		}
	}
	return c.text(r, addressField) == ""
}

// isHeader reports whether the header is repeated, as it is where two lists were joined.
func (c columns) isHeader(r record) bool {
	title := clean(c.titles[c.places[addressField]])
	return title != "" && c.text(r, addressField) == title
}

// lacksAddress also holds for a note below the table, which begins in the first column whatever that is for.
func (c columns) lacksAddress(r record) bool {
	address := c.text(r, addressField)
	isNote := len(c.titles) > 1 && r.width() == 1 && isTitle(address)
	return address == "" || isNote || totalLabel.MatchString(address)
}

func (c columns) read(r record) (Row, error) {
	if err := c.checkText(r); err != nil {
		return Row{}, err
	}
	row := Row{Line: r.line, Username: c.text(r, usernameField)}
	if password := c.raw(r, passwordField); clean(password) != "" {
		row.Password = secret.New(password)
	}
	var addressErr, nameErr, roleErr, macErr error
	row.Address, addressErr = parseAddress(c.text(r, addressField))
	row.Name, nameErr = parseName(c.text(r, nameField))
	row.Role, roleErr = parseRole(c.text(r, roleField))
	row.MAC, macErr = parseMAC(c.text(r, macField))
	var problems []string
	for _, err := range []error{addressErr, nameErr, roleErr, macErr} {
		if err != nil {
			problems = append(problems, err.Error())
		}
	}
	if len(problems) > 0 {
		return Row{}, errors.New(strings.Join(problems, ". Also, "))
	}
	return row, nil
}

// checkText refuses a login that wouldn't reach the BMC as it was meant, since a BMC counts each failure.
func (c columns) checkText(r record) error {
	if r.width() > len(c.titles) && !r.ofSheet {
		return errors.New("it has more cells than the header; put a cell that holds the separator in double quotes")
	}
	for f, text := range map[field]string{
		usernameField: c.text(r, usernameField),
		passwordField: c.raw(r, passwordField),
	} {
		switch {
		case !utf8.ValidString(text):
			return fmt.Errorf("the %s is not UTF-8 text; save the list as CSV UTF-8, or as .xlsx", f)
		case clean(text) != "" && strings.ContainsFunc(text, unicode.IsControl):
			return fmt.Errorf("the %s holds a line break, a tab or another control character; remove it", f)
		}
	}
	return nil
}

// parseName makes "Rack1 Node_2" into rack1-node-2.
func parseName(text string) (string, error) {
	isGap := func(r rune) bool { return r == '_' || unicode.IsSpace(r) }
	name := strings.Join(strings.FieldsFunc(strings.ToLower(text), isGap), "-")
	if text != "" && (len(name) > 253 || !hostName.MatchString(name)) {
		return "", errors.New("the name can't be a host's; use only letters, digits, hyphens and dots, or leave it empty")
	}
	return name, nil
}

// parseRole refuses what it doesn't know. A row for the bastion must not become a host that is overwritten.
func parseRole(text string) (host.Role, error) {
	role := strings.TrimSuffix(squashed(text), "node")
	switch {
	case text == "":
		return "", nil
	case slices.Contains([]string{"master", "controlplane", "control", "cp"}, role):
		return host.Master, nil
	case slices.Contains([]string{"worker", "compute", "infra"}, role):
		return host.Worker, nil
	case role == "arbiter":
		return host.Arbiter, nil
	}
	return "", errors.New("the role is not master, control plane, arbiter or worker; correct it, or remove the row")
}

// parseMAC takes any of the usual separators, or none.
func parseMAC(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	mac, err := hex.DecodeString(strings.NewReplacer(":", "", "-", "", ".", "", " ", "").Replace(text))
	if err != nil || len(mac) != 6 {
		return "", errors.New("the MAC is not one address such as 52:54:00:12:34:56; correct it, or leave it empty")
	}
	return net.HardwareAddr(mac).String(), nil
}
