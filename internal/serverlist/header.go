package serverlist

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// field is what a column holds, in the words of a message.
type field string

const (
	addressField  field = "BMC's address"
	usernameField field = "BMC's user"
	passwordField field = "BMC's password"
	nameField     field = "host's name"
	roleField     field = "host's role"
	macField      field = "boot MAC"
)

// Parts of titles, once squashed. A generation's number counts only before another word, as "ilo5" alone
// may be the first name in a list with no header.
const (
	bmcWord = `(bmcs?|i?drac|ilo|ipmi|xcc|imm|cimc|irmc|ilom|redfish|oobm?|outofband|lightsout)`
	bmcName = `((` + bmcWord + `\d{0,2})+(` + managementWord + `)?)`
	// Some sites mean the BMC by "management", and others the operating system's first network.
	managementWord = `(mgmt|mgt|management)`
	addressWord    = `(ips?|ipv4|ipv6|address(es)?|addr|adresse|url|uri|endpoint)`
	hostWord       = `(host|hostname|fqdn|dns|dnsname)`
	usernameWord   = `(user|username|userid|login|loginname|account)`
	passwordWord   = `(password|passwd|pass|pwd|pw)`
	macWord        = `mac(address|addr)?`
)

// titleRules say what a title means. For each field, an earlier rule wins over a later one:
// beside "iDRAC IP", a plain "IP" is the server's own.
var titleRules = []struct {
	field   field
	matches func(cell string) bool
}{
	{addressField, title(bmcWord + `+|` + ofBMC(`(`+addressWord+`|`+hostWord+`)+`))},
	{addressField, mentionsBMCAddress},
	{addressField, title(managementWord + addressWord + `+`)},
	{addressField, title(addressWord + `+`)},
	{usernameField, title(ofBMC(usernameWord))},
	{usernameField, title(managementWord + `?` + usernameWord)},
	{passwordField, title(ofBMC(passwordWord))},
	{passwordField, title(managementWord + `?` + passwordWord)},
	{nameField, title(`hostname|nodename`)},
	{nameField, title(`(server|machine)?name`)},
	{nameField, title(`host|node|server|fqdn`)},
	{roleField, title(`(node|host|server|cluster|openshift|ocp)?role`)},
	{macField, title(`(boot|pxe|provisioning)+(nic)?` + macWord)},
	{macField, title(`(nic|host|server)?` + macWord)},
}

// hostTitle is the title of the BMC's address in a list that has no better one: host,user,password.
var hostTitle = title(hostWord)

func title(pattern string) func(cell string) bool {
	whole := regexp.MustCompile(`^(` + pattern + `)(optional|required)?$`)
	return func(cell string) bool { return whole.MatchString(squashed(cell)) }
}

var (
	anyBMCWord     = regexp.MustCompile(`(?i)\b` + bmcWord + `\d*\b`)
	anyAddressWord = regexp.MustCompile(`(?i)\b` + addressWord + `\b`)
	otherAddress   = regexp.MustCompile(`(?i)mac|mask|gateway|\bgw\b|subnet|dns|ntp|switch|range|mode|source|type`)
)

// mentionsBMCAddress takes a title with words of the site's own, such as "iLO IP (VLAN 20)". If it were passed over,
// the column of the server's own address would be taken, and the BMC's password sent there.
func mentionsBMCAddress(cell string) bool {
	return strings.Contains(clean(cell), " ") && !strings.Contains(cell, "://") &&
		anyBMCWord.MatchString(cell) && anyAddressWord.MatchString(cell) && !otherAddress.MatchString(cell)
}

func ofBMC(words string) string { return bmcName + words + `|` + words + bmcName }

// squashed drops all that people vary in a title: letter case, spaces and punctuation.
func squashed(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// header is the row of titles.
type header struct {
	record
	// index is its place among the records.
	index int
	// candidates are the columns that fit each field best.
	candidates map[field][]int
}

const (
	// maxTitleRows is how far down the header may be.
	maxTitleRows  = 50
	maxTitleBytes = 200
)

// findHeader returns the row that names the address and the most other fields. A title above it names fewer.
func findHeader(records []record) (best header, found bool) {
	for i, r := range records[:min(len(records), maxTitleRows)] {
		h := header{r, i, matchTitles(r.cells)}
		if len(h.candidates[addressField]) == 0 || slices.ContainsFunc(r.cells, isIP) {
			continue
		}
		if !found || h.score() > best.score() {
			best, found = h, true
		}
	}
	return best, found
}

func matchTitles(cells []string) map[field][]int {
	matching := func(matches func(string) bool) (places []int) {
		for i, cell := range cells {
			if len(cell) <= maxTitleBytes && matches(cell) {
				places = append(places, i)
			}
		}
		return places
	}
	candidates := map[field][]int{}
	for _, rule := range titleRules {
		if places := matching(rule.matches); candidates[rule.field] == nil && places != nil {
			candidates[rule.field] = places
		}
	}
	if hosts := matching(hostTitle); candidates[addressField] == nil && hosts != nil {
		others := slices.Clone(cells)
		for _, i := range hosts {
			others[i] = ""
		}
		candidates = matchTitles(others)
		candidates[addressField] = hosts
	}
	return candidates
}

// score ranks headers by the fields that they name, and then by their width.
func (h header) score() int { return len(h.candidates)*(maxColumns+1) + h.width() }

// isSpaced reports whether the titles were typed as "address, user, password".
func (h header) isSpaced() bool {
	for i, cell := range h.cells[:h.width()] {
		if strings.HasPrefix(cell, " ") != (i > 0) || strings.HasSuffix(cell, " ") {
			return false
		}
	}
	return true
}

func (h header) columns() (columns, error) {
	c := columns{places: map[field]int{}, titles: h.cells}
	for _, f := range []field{addressField, usernameField, passwordField, nameField, roleField, macField} {
		switch places := h.candidates[f]; len(places) {
		case 0:
		case 1:
			c.places[f] = places[0]
		default:
			return columns{}, fmt.Errorf("line %d: the columns %q and %q could each be the %s; rename or remove one",
				h.line, clean(h.cells[places[0]]), clean(h.cells[places[1]]), f)
		}
	}
	return c, nil
}
