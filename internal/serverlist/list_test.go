package serverlist

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/unicode"

	"github.com/metalstrap/metalstrap/test/lab/must"
)

// describe reads a list, and gives each row as one line.
func describe(content string) (string, error) {
	list, err := Read(strings.NewReader(content))
	var lines []string
	for _, r := range list.Rows {
		cells := []string{r.Address.Host, r.Username, r.Password.Reveal(), r.Name, string(r.Role), r.MAC}
		lines = append(lines, strings.TrimRight(strings.Join(cells, "|"), "|"))
	}
	return strings.Join(lines, "\n"), err
}

// workbook makes an .xlsx file, in which each sheet is given as lines of cells between commas.
func workbook(t *testing.T, sheets ...string) string {
	t.Helper()
	book := excelize.NewFile()
	for i, text := range sheets {
		name := fmt.Sprint("Sheet", i+1)
		if _, err := book.NewSheet(name); err != nil {
			t.Fatal(err)
		}
		for row, line := range strings.Split(text, "\n") {
			cells := strings.Split(line, ",")
			if err := book.SetSheetRow(name, fmt.Sprint("A", row+1), &cells); err != nil {
				t.Fatal(err)
			}
		}
	}
	content, err := book.WriteToBuffer()
	if err != nil {
		t.Fatal(err)
	}
	return content.String()
}

func TestAListReadsTheSameHoweverItWasSaved(t *testing.T) {
	const (
		header = "Hostname,iDRAC IP,User Name,Password,Role,MAC\n"
		first  = "a,192.0.2.1,root,007é,master,52:54:00:aa:00:01\n"
		second = "b,192.0.2.2,root,#n/a,worker,\n"
		plain  = header + first + second
		want   = "192.0.2.1|root|007é|a|master|52:54:00:aa:00:01\n192.0.2.2|root|#n/a|b|worker"
	)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().
		String(strings.NewReplacer(",", "\t", "\n", "\r\n").Replace(plain))
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"plain":                  plain,
		"semicolons":             "sep=;\n" + strings.ReplaceAll(plain, ",", ";"),
		"Excel's Unicode text":   utf16,
		"Excel's CSV UTF-8":      "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"old Macintosh lines":    strings.ReplaceAll(plain, "\n", "\r"),
		"a space after commas":   strings.ReplaceAll(plain, ",", ", "),
		"titles":                 "BMC addresses,,\nRack 4, from Tuesday\n\n" + plain,
		"empty rows and columns": strings.ReplaceAll("\n"+plain, "\n", ",,\n,,,\n,"),
		"pasted with its fences": "```csv\n" + plain + "```\n",
		"two lists joined":       header + first + header + second,
		"comments and a total":   header + "# c,192.0.2.3,root,x\n" + first + second + "Total,,,2\n",
		"cells as people type": " HOST NAME ,IP (iDRAC),username*,password,Node role,Boot MAC Address\n" +
			"A , 192.0.2.1\u00a0,root ,007é,Control Plane,5254.00AA.0001\nb,\u200b192.0.2.2,root,#n/a,Compute,N/A",
		"columns of other things": "IP,OS password,iLO MAC,Notes," + header +
			"192.0.2.8,x,52:54:00:ff:00:01,\"two\nlines\"," + first + "192.0.2.9,x,,19\" Z\xfcrich," + second,
		"a workbook with a cover": workbook(t, "Rack 4", "Servers\n\n"+header+first+"b,192.0.2.2,root,#n/a,worker,,note"),
	} {
		if got, err := describe(content); got != want {
			t.Errorf("%s: %v\n%s", name, err, got)
		}
	}
}

func TestShortLists(t *testing.T) {
	for content, want := range map[string]string{
		"BMCs of rack 4:\n192.0.2.1 # top\n\n# 192.0.2.3\nfd00::2\n": "192.0.2.1\nfd00::2",
		"ilo5\nilo6\n":                                  "ilo5\nilo6",
		"BMC\n192.0.2.1\n":                              "192.0.2.1",
		"host,user,pass,name\nb1.test,u,p,n 1\n":        "b1.test|u|p|n-1",
		"bmc,password\nb1, spaces stay \n":              "b1|| spaces stay ",
		"bmc,password\nb1,\"a,\"\"b\"\"\"\n":            `b1||a,"b"`,
		"bmc;password\nb1;a,b\"c\n":                     `b1||a,b"c`,
		"password,bmc\n#1,b1\n":                         "b1||#1",
		"IP,iLO MAC address,iLO IP (VLAN 20)\nos,,b1\n": "b1",
		"#,bmc\n#1,b1\n":                                "b1",
	} {
		if got, err := describe(content); got != want {
			t.Errorf("%q: got %q, %v", content, got, err)
		}
	}
}

func TestANumberInAWorkbookKeepsItsDigits(t *testing.T) {
	book := excelize.NewFile()
	must.Succeed(t, book.SetSheetRow("Sheet1", "A1", &[]any{"bmc", "password"}))
	must.Succeed(t, book.SetSheetRow("Sheet1", "A2", &[]any{"b1", 123456789012345}))
	content, err := book.WriteToBuffer()
	must.Succeed(t, err)
	if got, err := describe(content.String()); got != "b1||123456789012345" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRowsWithNoAddressAreNamed(t *testing.T) {
	list, err := Read(strings.NewReader("bmc,name\nb1,a\n,b\nTBD,c\nTotal,3\nExported on Tuesday\n"))
	if err != nil || len(list.Rows) != 1 || !slices.Equal(list.Skipped, []int{3, 4, 5, 6}) {
		t.Errorf("got %+v, %v", list, err)
	}
}

func TestABadListIsRefusedWithoutShowingAPassword(t *testing.T) {
	var many strings.Builder
	for i := range MaxServers + 1 {
		fmt.Fprintf(&many, "b%d\n", i)
	}
	for _, c := range []struct{ content, want string }{
		{"", "no BMC address"},
		{"iLO IP,BMC Address\n", `"iLO IP" and "BMC Address" could each be the BMC's address`},
		{"bmc,pw,password\n", `"pw" and "password" could each be`},
		{"192.0.2.1;root;canary\n", "line 1 has several columns, but no header"},
		{"192.0.2.1 root canary\n", "line 1: the address holds a space"},
		{"https://root:canary@b1\n", "holds credentials"},
		{"bmc,password\nb1,canary,rest\n", "line 2: it has more cells than the header"},
		{"bmc,note\nb1,\"canary\nb2,x\n", `line 2: a cell begins with "`},
		{"bmc,password\nb1,canary\xe9\n", "line 2: the BMC's password is not UTF-8"},
		{"bmc,password\nb1,\"canary\n\"\n", "holds a line break"},
		{"bmc,role,mac\nb1,canary,\nb2,,canary\n", "remove the row\nline 3: the MAC is not"},
		{"bmc,name\nb1,$(canary)\n", "the name can't be a host's"},
		{"b1\nhttps://B1/login.html\n", "line 2: it has the same BMC as line 1"},
		{"bmc,name\nb1,a\nb2,A\n", "the same name as line 2"},
		{"192.0.2.0/24\n", "aren't scanned"},
		{"192.0.2.1-20\n", "aren't scanned"},
		{"192.0.2.1 - 192.0.2.9\n", "aren't scanned"},
		{"192.0.2.300\n", "neither an IP address nor"},
		{"b\x00m\x00c\x00", "save it as CSV UTF-8"},
		{oleMagic + "rest", "an old .xls file"},
		{zipMagic + "rest", "can't be read as an .xlsx"},
		{workbook(t, "bmc\nb1", "bmc\nb2"), `"Sheet1" and "Sheet2" could each be the list`},
		{many.String(), "limit of 2000 servers"},
		{strings.Repeat("\n", maxRows+1), "limit of 20000 rows"},
		{strings.Repeat("x", MaxBytes+1), "limit of 4.0 MiB"},
	} {
		_, err := describe(c.content)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "canary") {
			t.Errorf("%.40q: want %q, got %v", c.content, c.want, err)
		}
	}
}

func TestAddresses(t *testing.T) {
	const system = "/redfish/v1/Systems/1"
	for text, want := range map[string]string{
		"192.0.2.1":                          "https://192.0.2.1, else ipmi://192.0.2.1",
		"fd00::1":                            "https://[fd00::1], else ipmi://[fd00::1]",
		"b1.test:6230":                       "https://b1.test:6230, else ipmi://b1.test:6230",
		"b1.test:443":                        "https://b1.test:443, else ipmi://b1.test:623",
		"192.0.2.1:623":                      "by ipmi",
		"HTTPS://b1/restgui/start.html?a#b":  "https://b1, else ipmi://b1",
		"http://b1:8000":                     "http://b1:8000",
		"https://b1" + system + "/Bios":      "https://b1" + system,
		"idrac-virtualmedia://b1" + system:   "https://b1" + system + " by idrac-virtualmedia",
		"ipmi://b1?privilegelevel=OPERATOR":  "by ipmi",
		"redfish-virtualmedia+http://b1:800": "http://b1:800 by redfish-virtualmedia+http",
	} {
		address, err := parseAddress(text)
		got := address.Endpoint + address.SystemPath
		if address.Scheme != "" {
			got = strings.TrimSpace(got + " by " + address.Scheme)
		}
		if address.IPMI != nil {
			got += ", else " + address.IPMI.Text
		}
		if err != nil || got != want {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
}
