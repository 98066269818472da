package serverlist

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/metalstrap/metalstrap/internal/textfile"
)

const (
	zipMagic = "PK\x03\x04"
	// oleMagic begins both an old .xls file and a workbook that is encrypted.
	oleMagic = "\xd0\xcf\x11\xe0"
	// maxUnpacked bounds a workbook once it is decompressed.
	maxUnpacked = 8 * MaxBytes
	// maxColumns bounds the memory that a stray cell at the far right of each row can take.
	maxColumns = 256
)

func readRecords(content []byte) ([]record, error) {
	switch {
	case bytes.HasPrefix(content, []byte(zipMagic)):
		return readWorkbook(content)
	case bytes.HasPrefix(content, []byte(oleMagic)):
		return nil, errors.New("the list is an old .xls file, or has a password; save it as a plain .xlsx, or as CSV")
	}
	// Bytes that aren't UTF-8 pass unchanged. They are refused in the cells that we use, and do no harm in others.
	content, err := textfile.Decode(bytes.NewReader(content), maxUnpacked)
	if err != nil || bytes.IndexByte(content, 0) >= 0 {
		return nil, errors.New("the list is not text that can be read; save it as CSV UTF-8, or as .xlsx")
	}
	return readText(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content)))
}

// readText splits by the separator that gives the best header, or with no header the most columns.
func readText(text string) ([]record, error) {
	if strings.Count(text, "\n") > maxRows {
		return nil, tooManyRows()
	}
	var best dialect
	bestScore := -1
	for _, d := range []dialect{{separator: ','}, {separator: ';'}, {separator: '\t'}} {
		records := d.split(text)
		score := 0
		if top, found := findHeader(records); found {
			score = top.score()
			d.spaced = d.separator != '\t' && top.isSpaced()
		} else if len(records) > 0 {
			score = min(2, records[len(records)-1].width())
		}
		if score > bestScore {
			best, bestScore = d, score
		}
	}
	return best.split(text), best.checkQuotes(text)
}

func tooManyRows() error {
	return fmt.Errorf("the list has more than the limit of %d rows, for at most %d servers; is it the right file?",
		maxRows, MaxServers)
}

// dialect is a way to write CSV.
type dialect struct {
	separator rune
	// spaced is for a file typed with a space after each separator. That space is then no part of a password.
	spaced bool
}

func (d dialect) reader(text string) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = d.separator
	reader.TrimLeadingSpace = d.spaced
	reader.FieldsPerRecord = -1
	return reader
}

// split takes a quote in the middle of a cell as text, as spreadsheets do.
func (d dialect) split(text string) []record {
	reader := d.reader(text)
	reader.LazyQuotes = true
	var records []record
	for {
		// With lazy quotes and any number of fields, the only error is the end of the text.
		cells, err := reader.Read()
		if err != nil {
			return records
		}
		line, _ := reader.FieldPos(0)
		records = appendRecord(records, record{line: line, cells: cells})
	}
}

// checkQuotes finds a cell that opens a quote and doesn't end with it. split would take the next rows for its text.
func (d dialect) checkQuotes(text string) error {
	reader := d.reader(text)
	for {
		_, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if problem, ok := errors.AsType[*csv.ParseError](err); ok && errors.Is(err, csv.ErrQuote) {
			return fmt.Errorf(`line %d: a cell begins with " but doesn't end with it; `+
				`put the whole cell in quotes, and write each " in it twice`, problem.StartLine)
		}
	}
}

func appendRecord(records []record, r record) []record {
	r.cells = slices.Clone(r.cells[:min(len(r.cells), maxColumns)])
	// A list that was pasted from a chat or a ticket comes between Markdown's code fences.
	isFence := r.width() == 1 && strings.HasPrefix(r.cells[0], "```")
	if r.width() == 0 || isFence {
		return records
	}
	return append(records, r)
}

// readWorkbook returns the one visible sheet that has a column of BMC addresses, or else the first with any text.
func readWorkbook(content []byte) ([]record, error) {
	// With equal limits no sheet, with its passwords, is unpacked into a temporary file.
	limits := excelize.Options{UnzipSizeLimit: maxUnpacked, UnzipXMLSizeLimit: maxUnpacked}
	book, err := excelize.OpenReader(bytes.NewReader(content), limits)
	if err != nil {
		return nil, fmt.Errorf("the list can't be read as an .xlsx workbook (%w); save its sheet as CSV", err)
	}
	defer book.Close()

	var chosen []record
	var withHeader []string
	for _, sheet := range book.GetSheetList() {
		if visible, _ := book.GetSheetVisible(sheet); !visible {
			continue
		}
		records, err := readSheet(book, sheet)
		if err != nil {
			return nil, fmt.Errorf("sheet %q: %w", sheet, err)
		}
		_, found := findHeader(records)
		if found {
			withHeader = append(withHeader, sheet)
		}
		if found || chosen == nil {
			chosen = records
		}
	}
	if len(withHeader) > 1 {
		return nil, fmt.Errorf("the sheets %q and %q could each be the list; hide one, or save the right one as CSV",
			withHeader[0], withHeader[1])
	}
	if chosen == nil {
		return nil, errors.New("the list is an archive with no .xlsx sheet that has text; save it as .xlsx, or as CSV")
	}
	return chosen, nil
}

func readSheet(book *excelize.File, sheet string) ([]record, error) {
	rows, err := book.Rows(sheet)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var records []record
	for line := 1; rows.Next(); line++ {
		cells, err := rows.Columns()
		if err != nil {
			return nil, err
		}
		records = appendRecord(records, record{line: line, cells: cells, ofSheet: true})
		if len(records) > maxRows {
			return nil, tooManyRows()
		}
	}
	return records, rows.Error()
}
