//go:build system

package page

import (
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/status"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

var desktop = screen{1180, 900, "light"}

// TestPage shares one browser, whose start costs more than all the rest.
func TestPage(t *testing.T) {
	shared := startBrowser(t)
	for name, test := range map[string]func(*testing.T, browser){
		"fits every screen":               fitsEveryScreen,
		"says what is wrong":              saysWhatIsWrong,
		"keeps the reader's place":        keepsTheReadersPlace,
		"finds a host among hundreds":     findsAHostAmongHundreds,
		"shows hostile text as text":      showsHostileTextAsText,
		"says when the daemon is gone":    saysWhenTheDaemonIsGone,
		"takes the token as the password": takesTheTokenAsThePassword,
	} {
		t.Run(name, func(t *testing.T) { test(t, browser{t, shared.session}) })
	}
}

func fitsEveryScreen(t *testing.T, b browser) {
	for name, view := range map[string]struct {
		scene status.Status
		on    screen
		keys  string
	}{
		"stuck":         {oneStuck(), screen{1000, 610, "light"}, ""},
		"blocked-dark":  {oneBlocked(), screen{1180, 1050, "dark"}, strings.Repeat(keyTab, 3) + keyEnter},
		"blocked-phone": {oneBlocked(), screen{360, 1600, "light"}, strings.Repeat(keyTab, 3) + keyEnter},
		"fetching":      {fetching(), screen{800, 800, "light"}, ""},
		"done":          {done(), screen{1180, 640, "light"}, ""},
		"crowd":         {crowd(), screen{1280, 1000, "light"}, ""},
		"crowd-phone":   {crowd(), screen{360, 1300, "dark"}, ""},
	} {
		b.open(newStage(t, view.scene).URL, view.on)
		b.press(view.keys)
		b.expect(`document.documentElement.scrollWidth <= innerWidth`, "true")
		b.expect(`getComputedStyle(document.body).backgroundColor`, map[string]string{"light": "rgb(244, 245, 248)", "dark": "rgb(14, 17, 23)"}[view.on.scheme])
		b.expect(`performance.getEntriesByType("resource").filter((r) => !r.name.startsWith(location.origin))`, "")
		if complaints := b.complaints(); len(complaints) > 0 {
			t.Errorf("%s: the console has %v", name, complaints)
		}
		b.screenshot(name)
	}
}

func saysWhatIsWrong(t *testing.T, b browser) {
	s := newStage(t, fetching())
	b.open(s.URL, desktop)
	b.expect(`texts(".steps .current strong")`, "Fetch")
	b.expect(`texts(".downloads small")`, "500 MiB of 1.23 GiB|395 MiB of 395 MiB")

	s.scene.Store(new(oneStuck()))
	b.await(`texts(".verdict span")`, "1 of 3 hosts installed|1 may be stuck")
	b.expect(`texts(".steps .done strong")`, "Check|Fetch|Serve")
	b.expect(`texts("#host-master-1 .note")`, stuckHost(1).Diagnosis)
	b.expect(`texts("#host-master-1 .doing > *")`, "Waiting for the BMC to read the boot ISO|10 min 13 s")
	// Powered on at 77 s and silent until 690 s, on an axis of 720 s that starts at 7 s.
	b.expect(`["x1", "x2"].map((end) => all("#host-master-1 .silence")[0].getAttribute(end))`, "9.72%,94.86%")

	s.scene.Store(new(oneBlocked()))
	b.await(`texts("#host-master-1 .note code")`, "metalstrap retry master-1")
	b.expect(`texts(".note pre").split("\n").length`, "3")

	s.scene.Store(new(done()))
	b.await(`all(".steps .done").length`, "6")
	b.expect(`all(".note").length`, "0")
}

func keepsTheReadersPlace(t *testing.T, b browser) {
	s := newStage(t, oneStuck())
	b.open(s.URL, desktop)
	b.press(strings.Repeat(keyTab, 3) + keyDown + keyDown + keyEnter)
	b.expect(`texts("#host-master-2 .marked td:first-child")`, "/dev/sdbinstall disk|eno1boot NIC")
	b.evaluate(`getSelection().selectAllChildren(all(".marked td")[4])`)

	s.scene.Store(new(done()))
	b.await(`texts("#host-master-2 .phase .pill")`, "handed-off")
	b.expect(`[document.activeElement.textContent, document.activeElement.ariaExpanded, getSelection()]`, "master-2,true,LABD1")
	b.expect(`all(".milestones li").length`, "13")
	b.press(" ")
	b.expect(`all(".details").length`, "0")
}

func findsAHostAmongHundreds(t *testing.T, b browser) {
	s := newStage(t, crowd())
	b.open(s.URL, desktop)
	b.expect(`[all(".host").length, texts(".host:nth-child(-n+2) h3")]`, "300,master-217|master-42")
	b.press("/A0:01:2" + keyDown + keyEnd)
	b.expect(`all(".host").length`, "12")
	focused := b.evaluate(`document.activeElement.textContent`)

	next := crowd()
	for i, h := range next.Hosts {
		if h.Name == focused {
			next.Hosts[i] = blockedHost(i)
		}
	}
	s.scene.Store(&next)
	b.await(`texts(".host:first-child h3")`, focused)
	b.expect(`document.activeElement.textContent`, focused)

	b.evaluate(`all("[data-filter=blocked]")[0].focus()`)
	b.press(keyEnter)
	b.expect(`[texts(".host h3"), texts("[aria-pressed=true]")]`, focused+",Blocked 2")

	b.evaluate(`all("#mosaic i")[7].click()`)
	b.expect(`[all(".host").length, document.activeElement.textContent, all(".details").length]`, "300,master-7,1")
}

func showsHostileTextAsText(t *testing.T, b browser) {
	const hostile = `"><img src=x onerror=alert(1)><script>alert(2)</script>&amp;`
	h := blockedHost(0)
	h.Name, h.Error, h.Timeline[0].Detail, h.Timeline[1].Milestone = hostile, hostile+strings.Repeat("long", 500), hostile, hostile
	h.Inventory.Disks[0].Model, h.Inventory.NICs[0].LLDP.SwitchName, h.Inventory.System.ProductName = hostile, hostile, hostile
	all := scene(status.Fetching, 690, h)
	all.Cluster, all.WaitingFor, all.Error, all.Images[0].Name = hostile, hostile, hostile, hostile

	b.open(newStage(t, all).URL, desktop)
	b.press(strings.Repeat(keyTab, 3) + keyEnter)
	b.expect(`texts("h1, h3")`, hostile+"|"+hostile)
	b.expect(`texts("main").split("<script>alert(2)</script>&amp;").length - 1`, "13")
	b.expect(`all("main img, main script").length`, "0")
	b.expect(`document.documentElement.scrollWidth <= innerWidth`, "true")
	if complaints := b.complaints(); len(complaints) > 0 {
		t.Errorf("the console has %v", complaints)
	}
}

func saysWhenTheDaemonIsGone(t *testing.T, b browser) {
	s := newStage(t, oneStuck())
	b.open(s.URL, desktop)
	b.expect(`texts("#gone, #connection")`, "|Live")
	s.Close()
	b.await(`texts("#gone").startsWith("The daemon doesn't answer")`, "true")
	b.expect(`all(".host").length`, "3")
	b.screenshot("gone")

	listener, err := net.Listen("tcp", s.Listener.Addr().String())
	must.Succeed(t, err)
	back := &http.Server{Handler: s.Config.Handler}
	go func() { _ = back.Serve(listener) }()
	defer back.Close()
	b.await(`texts("#gone, #connection")`, "|Live")
}

func takesTheTokenAsThePassword(t *testing.T, b browser) {
	guarded := httptest.NewTLSServer(status.RequireToken(secret.New(token), newStage(t, oneStuck()).Config.Handler))
	defer guarded.Close()
	b.open(strings.Replace(guarded.URL, "://", "://anyone:"+token+"@", 1), desktop)
	b.expect(`texts("h3")`, "master-0|master-1|master-2")
}
