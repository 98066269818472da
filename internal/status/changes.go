package status

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// elapsed matches the times in a diagnosis, whose growth is no news.
var elapsed = regexp.MustCompile(`\b\d+ (s|min)\b|\b(\d+[hm])*\d+s\b`)

// Changes turns successive statuses into lines for a pipe or a log. The zero value has seen none.
type Changes struct{ told map[string]string }

// News returns what differs from the statuses before it.
func (c *Changes) News(s Status) string {
	n := news{before: c.told, told: map[string]string{}, now: s.Now}
	n.tell(s.Cluster, "state", doing(string(s.Phase), s.WaitingFor))
	n.tell(s.Cluster, "error", s.Error)
	n.tell(s.Cluster, "diagnosis", s.Diagnosis)
	for _, found := range s.Warnings {
		n.tell(cmp.Or(found.Host, s.Cluster), found.Message, "warning: "+found.Message)
	}
	for _, image := range s.Images {
		if image.TotalBytes > 0 {
			quarters, total := 4*image.Bytes/image.TotalBytes, humanize.IBytes(uint64(image.TotalBytes))
			n.tell(image.Name, "download", fmt.Sprintf("%d%% of %s", 25*quarters, total))
		}
	}
	for _, h := range s.Hosts {
		n.tellOfHost(h)
		for _, step := range s.retries([]Host{h}, true) {
			n.tell(h.Name, step.Command, strings.TrimPrefix(step.Advice, h.Name+": ")+": "+step.Command)
		}
	}
	c.told = n.told
	return n.lines.String()
}

type news struct {
	before, told map[string]string
	now          time.Time
	lines        strings.Builder
}

func (n *news) tellOfHost(h Host) {
	if h.Attempt > 1 {
		n.tell(h.Name, "attempt", h.attempt())
	}
	for _, event := range h.Timeline {
		n.tellAt(event.At, h.Name, string(event.Milestone), "reached "+string(event.Milestone))
	}
	n.tell(h.Name, "state", doing(string(h.Phase), h.WaitingFor))
	if h.BootProgress != "" {
		n.tell(h.Name, "firmware", "firmware: "+h.BootProgress)
	}
	for _, found := range h.Findings {
		n.tell(h.Name, found.Message, string(found.Severity)+": "+found.Message)
	}
	n.tell(h.Name, "error", h.Error)
	n.tell(h.Name, "diagnosis", h.Diagnosis)
}

func (n *news) tell(subject, topic, text string) { n.tellAt(n.now, subject, topic, text) }

func (n *news) tellAt(at time.Time, subject, topic, text string) {
	key := subject + " " + topic
	n.told[key] = elapsed.ReplaceAllString(text, "a while")
	if text != "" && n.told[key] != n.before[key] {
		fmt.Fprintf(&n.lines, "%s %s: %s\n", at.Local().Format(time.TimeOnly), oneLine(subject), Indented(text))
	}
}

func doing(phase, waitingFor string) string {
	if waitingFor == "" {
		return phase
	}
	return phase + ", waiting for " + waitingFor
}
