//go:build system

// Package page tests the status endpoint with its real readers: Chromium and promtool.
package page

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/must"
)

type object = map[string]any

// WebDriver's codes for keys.
const (
	keyTab   = "\ue004"
	keyEnter = "\ue007"
	keyEnd   = "\ue010"
	keyDown  = "\ue015"
)

// browser is Chromium, driven over WebDriver.
type browser struct {
	t       *testing.T
	session string
}

func startBrowser(t *testing.T) browser {
	arguments := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update",
		"--disable-dev-shm-usage", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--hide-scrollbars", "--remote-debugging-pipe", "--user-data-dir=" + t.TempDir(),
	}
	if os.Geteuid() == 0 {
		arguments = append(arguments, "--no-sandbox")
	}
	b := browser{t, startDriver(t) + "/session"}
	var started struct{ SessionID string }
	b.post("", object{"capabilities": object{"alwaysMatch": object{
		"acceptInsecureCerts": true, "goog:chromeOptions": object{"args": arguments},
		"goog:loggingPrefs": object{"browser": "ALL"},
	}}}, &started)
	b.session += "/" + started.SessionID
	t.Cleanup(func() { b.call(http.MethodDelete, "", object{}, nil) })
	return b
}

// startDriver returns the URL of a chromedriver, which listens only on loopback.
func startDriver(t *testing.T) string {
	driver := exec.Command("chromedriver", "--port=0")
	output, err := driver.StdoutPipe()
	must.Succeed(t, err)
	must.Start(t, driver)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if _, port, found := strings.Cut(lines.Text(), "started successfully on port "); found {
			return "http://127.0.0.1:" + strings.TrimSuffix(port, ".")
		}
	}
	t.Fatal("chromedriver ended before it listened")
	return ""
}

func (b browser) post(path string, body object, result any) {
	b.t.Helper()
	b.call(http.MethodPost, path, body, result)
}

func (b browser) call(method, path string, body object, result any) {
	b.t.Helper()
	text, err := json.Marshal(body)
	must.Succeed(b.t, err)
	request, err := http.NewRequest(method, b.session+path, bytes.NewReader(text))
	must.Succeed(b.t, err)
	reply, err := http.DefaultClient.Do(request)
	must.Succeed(b.t, err)
	defer reply.Body.Close()
	if text, err = io.ReadAll(reply.Body); err != nil || reply.StatusCode != http.StatusOK {
		b.t.Fatalf("%s %v: %s %v", path, body, text, err)
	}
	must.Succeed(b.t, json.Unmarshal(text, &struct{ Value any }{result}))
}

func (b browser) devTools(command string, parameters object, result any) {
	b.t.Helper()
	b.post("/goog/cdp/execute", object{"cmd": command, "params": parameters}, result)
}

// screen is what a page is shown on.
type screen struct {
	width, height int
	scheme        string
}

// open shows the page, with an empty console, and waits for its hosts.
func (b browser) open(url string, on screen) {
	b.t.Helper()
	b.post("/url", object{"url": "about:blank"}, nil)
	b.complaints()
	b.devTools("Emulation.setDeviceMetricsOverride",
		object{"width": on.width, "height": on.height, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.devTools("Emulation.setEmulatedMedia",
		object{"features": []object{{"name": "prefers-color-scheme", "value": on.scheme}}}, nil)
	b.post("/url", object{"url": url}, nil)
	b.await(`all(".host").length > 0`, "true")
}

// evaluate returns an expression's value as text. It may use all(selector) and texts(selector).
func (b browser) evaluate(expression string) (value string) {
	b.t.Helper()
	const helpers = `const all = (s) => [...document.querySelectorAll(s)],
		texts = (s) => all(s).map((e) => e.textContent).join("|");`
	script := helpers + "return String(" + expression + ")"
	b.post("/execute/sync", object{"script": script, "args": []any{}}, &value)
	return value
}

func (b browser) await(expression, want string) {
	b.t.Helper()
	deadline := time.Now().Add(90 * time.Second)
	for b.evaluate(expression) != want {
		if time.Now().After(deadline) {
			b.t.Fatalf("%s is %q, want %q; the console: %v", expression, b.evaluate(expression), want, b.complaints())
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (b browser) expect(expression, want string) {
	b.t.Helper()
	if got := b.evaluate(expression); got != want {
		b.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

func (b browser) press(keys string) {
	b.t.Helper()
	actions := []object{}
	for _, key := range keys {
		actions = append(actions,
			object{"type": "keyDown", "value": string(key)}, object{"type": "keyUp", "value": string(key)})
	}
	b.post("/actions", object{"actions": []object{{"type": "key", "id": "keyboard", "actions": actions}}}, nil)
}

// complaints empties the console, where script errors and breaches of the content policy land.
func (b browser) complaints() (entries []struct{ Message string }) {
	b.t.Helper()
	b.post("/se/log", object{"type": "browser"}, &entries)
	return entries
}

// screenshot saves the window in the folder METALSTRAP_LAB_SCREENSHOTS, if that is set.
func (b browser) screenshot(name string) {
	b.t.Helper()
	if folder := os.Getenv("METALSTRAP_LAB_SCREENSHOTS"); folder != "" {
		var shot struct{ Data []byte }
		b.devTools("Page.captureScreenshot", object{}, &shot)
		must.Succeed(b.t, os.WriteFile(filepath.Join(folder, name+".png"), shot.Data, 0o644))
	}
}
