//go:build system

package page

import (
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/status"
)

var (
	desktop = screen{1180, 900, "light"}
	phone   = screen{360, 1600, "light"}
)

// TestPage shares one browser, whose start costs more than all the rest.
func TestPage(t *testing.T) {
	shared := startBrowser(t)
	for name, test := range map[string]func(*testing.T, browser){
		"fits every screen":                       fitsEveryScreen,
		"says what is wrong":                      saysWhatIsWrong,
		"ends with the next step":                 endsWithTheNextStep,
		"offers each disk with a hint to copy":    offersEachDiskWithAHintToCopy,
		"puts the site's trouble in the headline": putsTheSitesTroubleInTheHeadline,
		"shows the survey and the attempt":        showsTheSurveyAndTheAttempt,
		"wraps an error with two spaces":          wrapsAnErrorWithTwoSpaces,
		"lists the workers":                       listsTheWorkers,
		"names the withheld spares":               namesTheWithheldSpares,
		"keeps the reader's place":                keepsTheReadersPlace,
		"keeps a selection in a diagnosis":        keepsASelectionInADiagnosis,
		"finds a host among hundreds":             findsAHostAmongHundreds,
		"finds a MAC however it is written":       findsAMACHoweverItIsWritten,
		"shows hostile text as text":              showsHostileTextAsText,
		"says when the daemon is gone":            saysWhenTheDaemonIsGone,
		"says when the daemon is paused":          saysWhenTheDaemonIsPaused,
		"recovers from a proxy's JSON":            recoversFromAProxysJSON,
		"sees the end with --exit-when-done":      seesTheEndOfADaemonThatExitsWhenDone,
		"mends a real install":                    mendsARealInstall,
		"takes the token as the password":         takesTheTokenAsThePassword,
	} {
		t.Run(name, func(t *testing.T) { test(t, browser{t, shared.session}) })
	}
}

// faintPills lists the pills whose contrast is under WCAG's 4.5:1, on all the backgrounds that show through them.
const faintPills = `all(".pill").filter((pill) => {
	const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
	const luminance = (colors) => {
		for (canvas.fillStyle of colors) canvas.fillRect(0, 0, 1, 1);
		const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
		const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((c) => linear(c / 255));
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	const layers = (e) => (e ? [...layers(e.parentElement), getComputedStyle(e).backgroundColor] : []);
	const ratio = luminance(layers(pill)) / luminance([getComputedStyle(pill).color]);
	return Math.max(ratio, 1 / ratio) < 4.5;
}).map((pill) => pill.textContent)`

func fitsEveryScreen(t *testing.T, b browser) {
	backgrounds := map[string]string{"light": "rgb(244, 245, 248)", "dark": "rgb(14, 17, 23)"}
	openFirst := strings.Repeat(keyTab, 3) + keyEnter
	for name, view := range map[string]struct {
		scene status.Status
		on    screen
		keys  string
	}{
		"stuck":         {oneStuck(), screen{1000, 780, "light"}, ""},
		"blocked-dark":  {oneBlocked(), screen{1180, 1250, "dark"}, openFirst},
		"blocked-phone": {oneBlocked(), screen{360, 2300, "light"}, openFirst},
		"attempt":       {secondAttempt(), screen{1180, 1050, "light"}, openFirst},
		"attempt-phone": {secondAttempt(), screen{360, 1600, "dark"}, openFirst},
		"mirror-down":   {mirrorDown(), screen{800, 900, "light"}, ""},
		"done":          {done(), screen{1180, 760, "light"}, ""},
		"to-apply-dark": {withoutKubeconfig(), screen{1180, 760, "dark"}, ""},
		"crowd":         {crowd(), screen{1280, 1000, "light"}, ""},
		"crowd-phone":   {crowd(), screen{360, 1300, "dark"}, ""},
	} {
		b.open(newStage(t, view.scene).URL, view.on)
		b.press(view.keys)
		b.expect(`document.documentElement.scrollWidth <= innerWidth`, "true")
		b.expect(`getComputedStyle(document.body).backgroundColor`, backgrounds[view.on.scheme])
		b.expect(`performance.getEntriesByType("resource").filter((r) => !r.name.startsWith(location.origin))`, "")
		b.expect(`all(".scroll").filter((table) => table.scrollWidth > table.clientWidth).length`, "0")
		b.expect(faintPills, "")
		if complaints := b.complaints(); len(complaints) > 0 {
			t.Errorf("%s: the console has %v", name, complaints)
		}
		b.screenshot(name)
	}
}

func keepsTheReadersPlace(t *testing.T, b browser) {
	s := newStage(t, oneStuck())
	b.open(s.URL, desktop)
	b.press(strings.Repeat(keyTab, 3) + keyDown + keyDown + keyEnter)
	b.expect(`texts("#host-master-2 .marked td:first-child")`, "/dev/sdbinstall disk|eno1boot NIC")
	b.evaluate(`getSelection().selectAllChildren(all(".marked td")[4])`)

	s.show(done())
	b.await(`texts("#host-master-2 .phase .pill")`, "handed-off")
	b.expect(`[document.activeElement.textContent, document.activeElement.ariaExpanded, getSelection()]`,
		"master-2,true,LABD1")
	b.expect(`all(".milestones li").length`, "13")
	b.press(" ")
	b.expect(`all(".details").length`, "0")
}

func keepsASelectionInADiagnosis(t *testing.T, b browser) {
	s := newStage(t, oneStuck())
	b.open(s.URL, desktop)
	b.evaluate(`all(".note p").slice(0, 1).map(({firstChild: text}) =>
		getSelection().setBaseAndExtent(text, text.data.indexOf("http"), text, text.length - 1))`)

	later := oneStuck()
	later.Hosts[1].Diagnosis = strings.Replace(later.Hosts[1].Diagnosis, "10 min", "100 min", 1)
	s.show(later)
	b.await(`texts(".note").includes("100 min")`, "true")
	b.expect(`getSelection()`, "http://192.0.2.5:6180")
}

func findsAMACHoweverItIsWritten(t *testing.T, b browser) {
	b.open(newStage(t, crowd()).URL, desktop)
	// worker-42 has not been inspected, so only its BMC has told its serial number.
	for _, text := range []string{"52-54-00-A0-00-2A", "5254.00a0.002a", "525400a0002a", " lab0042 "} {
		b.evaluate(`all("[data-filter=installed]")[0].click()`)
		b.evaluate(`all("#search").map((search) => search.select() ?? search.focus())`)
		b.press(text)
		b.expect(`texts(".host h3")`, "worker-42")
	}
}

func findsAHostAmongHundreds(t *testing.T, b browser) {
	s := newStage(t, crowd())
	b.open(s.URL, desktop)
	b.expect(`[all(".host").length, texts(".host:nth-child(-n+2) h3")]`, "300,worker-217|worker-42")
	b.press("/A0:01:2" + keyDown + keyEnd)
	b.expect(`all(".host").length`, "12")
	focused := b.evaluate(`document.activeElement.textContent`)

	next := crowd()
	for i, h := range next.Hosts {
		if h.Name == focused {
			next.Hosts[i] = asWorker(blockedHost(i))
		}
	}
	s.show(next)
	b.await(`texts(".host:first-child h3")`, focused)
	b.expect(`document.activeElement.textContent`, focused)

	b.evaluate(`all("[data-filter=blocked]")[0].focus()`)
	b.press(keyEnter)
	b.expect(`[texts(".host h3"), texts("[aria-pressed=true]")]`, focused+",Blocked 2")

	b.evaluate(`all("#mosaic i")[7].click()`)
	b.expect(`[all(".host").length, document.activeElement.textContent, all(".details").length]`, "300,worker-7,1")
}

func showsHostileTextAsText(t *testing.T, b browser) {
	const hostile = `"><img src=x onerror=alert(1)><script>alert(2)</script>&amp;`
	h := blockedHost(0)
	all := scene(status.Fetching, 690, h)
	for _, field := range []*string{
		&all.Cluster, &all.WaitingFor, &all.Error, &all.Dir, &all.Images[0].Name, &all.Hosts[0].Name,
		&h.Timeline[0].Detail, &h.DiskChoices[0].Hint, &h.DiskChoices[0].Model,
		&h.Inventory.Disks[0].Model, &h.Inventory.NICs[1].Name, &h.Inventory.System.ProductName,
	} {
		*field = hostile
	}
	h.Timeline[1].Milestone = hostile
	all.Hosts[0].Error = hostile + strings.Repeat("long", 500)

	b.open(newStage(t, all).URL, desktop)
	b.press(strings.Repeat(keyTab, 3) + keyEnter)
	b.expect(`texts("h1, h3")`, hostile+"|"+hostile)
	b.expect(`texts("main").split("<script>alert(2)</script>&amp;").length - 1`, "20")
	b.expect(`all("main img, main script").length`, "0")
	b.expect(`document.documentElement.scrollWidth <= innerWidth`, "true")
	if complaints := b.complaints(); len(complaints) > 0 {
		t.Errorf("the console has %v", complaints)
	}
}
