//go:build system

package page

import (
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/status"
)

const dirFlag = " --dir '/home/me/my cluster'"

func saysWhatIsWrong(t *testing.T, b browser) {
	s := newStage(t, fetching())
	b.open(s.URL, desktop)
	b.expect(`texts(".steps .current strong")`, "Fetch")
	b.expect(`texts(".downloads small")`, "500 MiB of 1.2 GiB|395 MiB of 395 MiB")

	s.show(oneStuck())
	b.await(`texts(".verdict span")`, "1 of 3 hosts installed|1 may be stuck")
	b.expect(`texts(".steps .done strong")`, "Check|Fetch|Serve")
	b.expect(`texts("#host-master-1 .note > p")`,
		stuckHost(1).Diagnosis+"|metalstrap tries again by itself in 19 min 47 s.")
	b.expect(`texts("#host-master-1 .note code")`, "metalstrap retry master-1"+dirFlag)
	b.expect(`texts("#host-master-1 .doing > *")`, "Waiting for the BMC to read the boot ISO|10 min 13 s")
	// Powered on at 77 s and silent until 690 s, on an axis of 720 s that starts at 7 s.
	b.expect(`["x1", "x2"].map((end) => all("#host-master-1 .silence")[0].getAttribute(end))`, "9.72%,94.86%")
}

func endsWithTheNextStep(t *testing.T, b browser) {
	const next = `texts("main > :last-child code")`
	const bootstrap = "openshift-install wait-for bootstrap-complete" + dirFlag
	const complete = "openshift-install wait-for install-complete" + dirFlag
	s := newStage(t, fetching())
	b.open(s.URL, desktop)
	b.expect(next, "metalstrap status --wait"+dirFlag)

	s.show(oneBlocked())
	b.await(next, "metalstrap retry master-1"+dirFlag)

	noNodes := done()
	noNodes.Hosts = []status.Host{hostAfter(0, 13, 95), hostAfter(1, 13, 100), hostAfter(2, 13, 102)}
	s.show(noNodes)
	b.await(next, bootstrap+"|metalstrap vm destroy"+dirFlag+"|"+complete)
	b.expect(`[all(".steps .done").length, all(".note").length]`, "6,0")
	b.expect(`texts(".steps li:last-child small")`, "0 of 3 Nodes joined")

	s.show(withoutKubeconfig())
	b.await(next, "kubectl apply -f '/home/me/my cluster/.metalstrap/handoff'|"+bootstrap+"|"+complete)
	b.expect(`[texts(".steps .current strong"), texts(".verdict .pill")]`, "Hand off,records to apply")
}

func offersEachDiskWithAHintToCopy(t *testing.T, b browser) {
	const hint = `rootDeviceHints: {wwn: "0x5000c50000010001"}`
	b.open(newStage(t, oneBlocked()).URL, phone)
	b.expect(`all(".choices code, .choices button").map((e) => e.getBoundingClientRect().right <= innerWidth)`,
		"true,true,true,true")
	b.expect(`texts(".choices li:last-child code")`, hint)
	b.expect(`texts(".choices li:first-child p").includes("4.0 TiB, HDD, Lab Enterprise")`, "true")

	b.expect(`texts(".choices .holds")`, "Holds LVM, Ceph")

	permissions := []string{"clipboardReadWrite", "clipboardSanitizedWrite"}
	b.devTools("Browser.grantPermissions", object{"permissions": permissions}, nil)
	b.evaluate(`all(".choices button")[1].focus()`)
	b.press(keyEnter)
	b.await(`texts("#toast")`, "Copied")
	b.evaluate(`navigator.clipboard.readText().then((text) => { window.pasted = text })`)
	b.await(`window.pasted`, hint)

	// A page that came by plain HTTP from another machine has no clipboard.
	b.evaluate(`Object.defineProperty(navigator, "clipboard", {value: undefined})`)
	b.press(keyEnter)
	b.await(`getSelection()`, hint)

	b.evaluate(`all("#host-master-1 h3 button")[0].click()`)
	b.expect(`texts("#host-master-1 tr:first-child td:is(:nth-child(2), :nth-child(6))").split("|").slice(0, 2)`,
		"4.0 TiB,0x5000c50000010000")
}

func putsTheSitesTroubleInTheHeadline(t *testing.T, b browser) {
	s := newStage(t, mirrorDown())
	b.open(s.URL, desktop)
	b.expect(`texts(".verdict .pill")`, "the download may be stuck")
	b.expect(`document.title`, "(1!) the download may be stuck · 0 of 3 hosts installed · lab.example.com")
	b.expect(`texts(".awaited small")`, "15 s")

	refused := scene(status.HandingOff, 800, hostAfter(0, 12, 100))
	refused.Error = "the cluster's API refuses the kubeconfig"
	s.show(refused)
	b.await(`texts(".verdict .pill.blocked")`, "the hand-off has stopped")
	b.expect(`document.title.startsWith("(1!) the hand-off has stopped")`, "true")
}

func showsTheSurveyAndTheAttempt(t *testing.T, b browser) {
	b.open(newStage(t, secondAttempt()).URL, desktop)
	b.expect(`texts("#host-master-0 .about")`, "Lab Server 1U, serial LAB0000, found off, health OK")
	b.expect(`texts("#host-master-1 .doing > *")`,
		"Waiting for the BMC to read the boot ISO · Firmware: MemoryInitializationStarted|30 s|attempt 2 of 3")
	b.expect(`texts("#host-master-1 .note.past")`, "The last attempt failed: the agent fell silent.")
	b.expect(`texts(".verdict .pill, #host-master-1 .stuck")`, "")
	b.expect(`texts("#host-master-2 .note, #host-master-2 .doing .pill")`, "1 warning|Warning: "+clockWarning)

	b.evaluate(`all("#host-master-0 h3 button")[0].click()`)
	b.expect(`texts("#host-master-0 td")`,
		"Disk 0|480 GiB|Lab SSD 480|LABD1|0x5000c50000010001|52:54:00:a0:00:00boot NIC|up")
}

func wrapsAnErrorWithTwoSpaces(t *testing.T, b browser) {
	long := strings.Repeat("It failed.  ", 40)
	h := hostAfter(0, 3, 100)
	h.Phase, h.Error = host.PhaseBlocked, long+"\n  "+long
	b.open(newStage(t, scene(status.Provisioning, 690, h)).URL, desktop)
	b.expect(`all(".note > :is(p, pre)").map((e) => [e.tagName, e.scrollWidth <= e.clientWidth])`, "P,true,PRE,true")
}

func listsTheWorkers(t *testing.T, b browser) {
	b.open(newStage(t, crowd()).URL, desktop)
	b.expect(`texts(".verdict small")`, "control plane: 1 of 3")
	b.expect(`texts("[data-filter=left]")`, "Given up 1")
	b.expect(`texts("#host-worker-99 .note").includes("it was still booting")`, "true")
	b.expect(`[all(".host.installed h3")[0].textContent, all(".host.installed.stuck").length]`, "master-0,0")
	b.expect(`all("#next")[0].getBoundingClientRect().bottom <= innerHeight`, "true")
}

func namesTheWithheldSpares(t *testing.T, b browser) {
	s := scene(status.Provisioning, 690, hostAfter(0, 3, 100))
	s.Withheld = []string{"w0", "w1", "w2", "w3", "w4"}
	for _, name := range s.Withheld {
		s.Warnings = append(s.Warnings, finding.Finding{Host: name, Message: "it is <b>on</b>"})
	}
	b.open(newStage(t, s).URL, desktop)
	b.expect(`texts(".verdict .pill")`, "5 withheld from the cluster")
	b.expect(`texts("#summary .note")`, "Warning: w0: it is <b>on</b>|Warning: w1: it is <b>on</b>|"+
		"Warning: w2: it is <b>on</b>|2 more warnings: w3, w4")
}
