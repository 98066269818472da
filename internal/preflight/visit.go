package preflight

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// visit is one look at one BMC.
type visit struct {
	Checker
	host   host.Host
	start  time.Time
	report HostReport
}

func (v *visit) add(f Finding) {
	f.Host, f.Message = v.host.Name, printable(f.Message)
	if f.Severity == Error && !v.host.IsControlPlane() {
		f.Severity = Warning
	}
	v.report.Findings = append(v.report.Findings, f)
}

func (v *visit) okf(format string, args ...any) {
	v.add(Finding{Check: CheckBMC, Severity: OK, Message: fmt.Sprintf(format, args...)})
}

func (v *visit) warnf(check, format string, args ...any) {
	v.add(Finding{Check: check, Severity: Warning, Message: fmt.Sprintf(format, args...)})
}

func (v *visit) failf(check, format string, args ...any) {
	v.add(Finding{Check: check, Severity: Error, Lasting: true, Message: fmt.Sprintf(format, args...)})
}

// quoted makes a BMC's own words fit for a message: short, and without the password that it may echo.
func (v *visit) quoted(text string) string {
	var redactor secret.Redactor
	redactor.Add(v.host.BMC.Password, secret.New(v.host.BMC.Username+":"+v.host.BMC.Password.Reveal()))
	return fmt.Sprintf("%.200q", redactor.Redact(text))
}

// printable keeps a BMC's paths and names from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
