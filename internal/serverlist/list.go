// Package serverlist reads the list of BMCs that an engineer is handed: a spreadsheet, or bare addresses.
//
// Its messages give a line and a column, and never a cell's text: in a row that has slipped, that may be a password.
package serverlist

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/textfile"
)

// The limits of a list.
const (
	MaxBytes   = 4 << 20
	MaxServers = 2000
	// maxRows leaves room for empty rows and notes between the servers.
	maxRows = 10 * MaxServers
	// maxProblems keeps the message about a wrong file short.
	maxProblems = 20
)

// List is the servers of a file, in its order.
type List struct {
	Rows []Row
	// Skipped are the lines that have text but no address, such as a total or a server not yet racked.
	Skipped []int
}

// Row is one BMC. All but its line and address may be empty.
type Row struct {
	Line     int
	Address  Address
	Username string
	Password secret.String
	Name     string
	Role     host.Role
	// MAC is in lower case with colons.
	MAC string
}

// Read reads CSV, TSV, an .xlsx workbook or bare addresses. Its error names every row that is wrong.
func Read(r io.Reader) (List, error) {
	content, err := textfile.ReadAll(r, MaxBytes)
	if err != nil {
		return List{}, err
	}
	records, err := readRecords(content)
	if err != nil {
		return List{}, err
	}
	top, found := findHeader(records)
	if !found {
		return readBare(records)
	}
	columns, err := top.columns()
	if err != nil {
		return List{}, err
	}
	return readRows(records[top.index+1:], columns)
}

// readBare reads a list with no header, in which nothing tells a user from a password.
func readBare(records []record) (List, error) {
	var addresses []record
	for _, r := range records {
		text, _, _ := strings.Cut(clean(r.cell(0)), " #")
		switch {
		case strings.HasPrefix(text, "#"):
		case r.width() > 1:
			return List{}, fmt.Errorf("line %d has several columns, but no header names the BMC's address; "+
				"begin the list with a row such as: BMC address,User,Password", r.line)
		case len(addresses) == 0 && isTitle(text):
		default:
			addresses = append(addresses, record{line: r.line, cells: []string{text}})
		}
	}
	return readRows(addresses, columns{places: map[field]int{addressField: 0}, titles: []string{""}})
}

var startsLikeAddress = regexp.MustCompile(`^\S*\w[.:][\w/:]`)

func isTitle(text string) bool {
	return strings.ContainsAny(text, " :") && !startsLikeAddress.MatchString(text)
}

func readRows(records []record, c columns) (List, error) {
	var list List
	var problems []error
	for _, r := range records {
		if c.isComment(r) || c.isHeader(r) {
			continue
		}
		if c.lacksAddress(r) {
			list.Skipped = append(list.Skipped, r.line)
			continue
		}
		if len(list.Rows) == MaxServers {
			return List{}, fmt.Errorf("the list has more than the limit of %d servers; split it", MaxServers)
		}
		row, err := c.read(r)
		if err == nil {
			err = checkDistinct(row, list.Rows)
		}
		if err == nil {
			list.Rows = append(list.Rows, row)
			continue
		}
		problems = append(problems, fmt.Errorf("line %d: %w", r.line, err))
		if len(problems) == maxProblems {
			problems = append(problems, errors.New("the lines after that were not read"))
			break
		}
	}
	if len(problems) > 0 {
		return List{}, errors.Join(problems...)
	}
	if len(list.Rows) == 0 {
		return List{}, errors.New("the list has no BMC address; give one on each line, or a column headed BMC address")
	}
	return list, nil
}

func checkDistinct(row Row, earlier []Row) error {
	for _, other := range earlier {
		var what string
		switch {
		case strings.EqualFold(row.Address.Host, other.Address.Host) && row.Address.MayBe(other.Address.Address):
			what = "BMC"
		case row.Name != "" && row.Name == other.Name:
			what = "name"
		case row.MAC != "" && row.MAC == other.MAC:
			what = "MAC"
		default:
			continue
		}
		return fmt.Errorf("it has the same %s as line %d; correct or remove one of them", what, other.Line)
	}
	return nil
}

// record is a row of the file that isn't empty.
type record struct {
	line  int
	cells []string
	// ofSheet is set for a workbook's row, whose cells no separator can have split.
	ofSheet bool
}

func (r record) cell(i int) string {
	if i >= len(r.cells) {
		return ""
	}
	return r.cells[i]
}

// width is the number of cells up to the last that has text.
func (r record) width() int {
	for i, cell := range slices.Backward(r.cells) {
		if clean(cell) != "" {
			return i + 1
		}
	}
	return 0
}
